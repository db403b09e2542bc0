from django.urls import path

from memory.views import browsing, contradictions, editing, recalling, undoing

urlpatterns = [
    path("contradictions", contradictions.contradictions, name="contradictions"),
    path("undo", undoing.undo, name="undo"),
    path("recall", recalling.recall_page, name="recall"),
    path("cells", browsing.cells, name="cells"),
    path("cells/new", editing.write, name="new_cell"),
    path("cells/<uuid:id>", browsing.cell, name="cell"),
    path("cells/<uuid:id>/edit", editing.write, name="edit_cell"),
    path("cells/<uuid:id>/revert", editing.revert_or_delete, {"action": "revert"}, name="revert_cell"),
    path("cells/<uuid:id>/delete", editing.revert_or_delete, {"action": "delete"}, name="delete_cell"),
]
