from django.urls import path

from beliefs.views import edits, pages

urlpatterns = [
    path("beliefs", pages.beliefs, name="beliefs"),
    path("beliefs/new", edits.add, name="new_belief"),
    path("beliefs/<uuid:id>", pages.belief, name="belief"),
    path("beliefs/<uuid:id>/delete", edits.delete, name="delete_belief"),
    path("evidence/<uuid:id>/retract", edits.retract, name="retract_evidence"),
]
