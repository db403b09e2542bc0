from django.urls import path

from beliefs.views import browsing, editing

urlpatterns = [
    path("beliefs", browsing.beliefs, name="beliefs"),
    path("beliefs/<uuid:id>", browsing.belief, name="belief"),
    path("beliefs/<uuid:id>/delete", editing.delete, name="delete_belief"),
    path("evidence/<uuid:id>/retract", editing.retract, name="retract_evidence"),
]
