from django.contrib.auth.views import LogoutView
from django.urls import path

from governance.views import account, agents, audit, constitution, groups, people, reviews, sign_in, sso, webhooks

urlpatterns = [
    path("login", sign_in.SignIn.as_view(), name="login"),
    path("login/code", sign_in.second_step, name="second_step"),
    path("login/link/<str:token>", sign_in.enter, name="enter"),
    path("login/sso", sso.start, name="sso"),
    path("login/sso/callback", sso.callback, name="sso_return"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>", sign_in.setup, name="setup"),
    path("reviews", reviews.queue, name="reviews"),
    path("reviews/<uuid:id>", reviews.queue, name="review"),
    path("reviews/reject", reviews.bulk_reject, name="reject_reviews"),
    path("reviews/counts", reviews.counts, name="review_counts"),
    path("join/<uuid:id>/<str:token>", sign_in.join, name="join"),
    path("account", account.account, name="account"),
    path("account/codes", account.two_step, name="two_step"),
    path("people", people.team, name="people"),
    path("people/<uuid:id>", people.team, name="person"),
    path("settings/notifications", webhooks.notifications, name="notifications"),
    path("settings/notifications/<uuid:id>", webhooks.change, name="webhook"),
    path("agents", agents.agents, name="agents"),
    path("agents/release", agents.release, name="release_agents"),
    path("groups", groups.edit, name="groups"),
    path("keys/<uuid:id>/revoke", agents.revoke, name="revoke_key"),
    path("audit", audit.audit_log, name="audit"),
    path("settings/constitution", constitution.edit, name="constitution"),
]
