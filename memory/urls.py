from django.urls import path

from memory.views import browsing, contradictions, editing, keeping, lifecycle, recalling, undoing

urlpatterns = [
    path("contradictions", contradictions.contradictions, name="contradictions"),
    path("undo", undoing.undo, name="undo"),
    path("recall", recalling.recall_page, name="recall"),
    path("maintenance", lifecycle.maintenance, name="maintenance"),
    path("pyramid", lifecycle.pyramid, name="pyramid"),
    path("pyramid/<uuid:id>", lifecycle.summary, name="summary"),
    path("snapshots", keeping.snapshots, name="snapshots"),
    path("snapshots/<uuid:id>", keeping.snapshot, name="snapshot"),
    path("snapshots/<uuid:id>/restore", keeping.snapshot, {"restoring": True}, name="restore_snapshot"),
    path("cells/<uuid:id>/erase", keeping.erase_cell, name="erase_cell"),
    path("cells/<uuid:id>/tend", lifecycle.tend_cell, name="tend_cell"),
    path("cells", browsing.cells, name="cells"),
    path("cells/new", editing.write, name="new_cell"),
    path("cells/<uuid:id>", browsing.cell, name="cell"),
    path("cells/<uuid:id>/edit", editing.write, name="edit_cell"),
    path("cells/<uuid:id>/revert", editing.revert_or_delete, {"action": "revert"}, name="revert_cell"),
    path("cells/<uuid:id>/delete", editing.revert_or_delete, {"action": "delete"}, name="delete_cell"),
]
