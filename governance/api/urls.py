from django.urls import path

from governance.api import reviews

urlpatterns = [
    path("reviews", reviews.ReviewList.as_view()),
    path("reviews/<uuid:id>", reviews.ReviewDetail.as_view()),
    path("reviews/<uuid:id>/decide", reviews.Decide.as_view()),
    path("reviews/<uuid:id>/amend", reviews.Amend.as_view()),
]
