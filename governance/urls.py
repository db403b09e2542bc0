from django.contrib.auth.views import LogoutView
from django.urls import path

from governance.views import agents, audit, constitution, groups, reviews, signing_in

urlpatterns = [
    path("login", signing_in.SignIn.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>", signing_in.setup, name="setup"),
    path("reviews", reviews.queue, name="reviews"),
    path("reviews/<uuid:id>", reviews.queue, name="review"),
    path("agents", agents.agents, name="agents"),
    path("groups", groups.edit, name="groups"),
    path("keys/<uuid:id>/revoke", agents.revoke, name="revoke_key"),
    path("audit", audit.audit_log, name="audit"),
    path("settings/constitution", constitution.edit, name="constitution"),
]
