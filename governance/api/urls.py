from django.urls import path

from governance.api import constitution, groups, identity, reviews, triage

urlpatterns = [
    path("whoami", identity.WhoAmI.as_view()),
    path("enrol", identity.Enrol.as_view()),
    path("constitution", constitution.Constitution.as_view()),
    path("groups", groups.Groups.as_view()),
    path("reviews", reviews.ReviewList.as_view()),
    path("reviews/<uuid:id>", reviews.ReviewDetail.as_view()),
    path("reviews/<uuid:id>/decide", reviews.Decide.as_view()),
    path("reviews/<uuid:id>/amend", reviews.Amend.as_view()),
    path("reviews/<uuid:id>/triage", triage.Triage.as_view()),
    path("reviews/<uuid:id>/undo", triage.Undo.as_view()),
]
