from django.urls import path

from memory.api import cells, retrieval, undoing

urlpatterns = [
    path("cells", cells.Cells.as_view()),
    path("cells/batch", cells.CellBatch.as_view()),
    path("cells/<uuid:id>", cells.CellDetail.as_view()),
    path("cells/<uuid:id>/versions", cells.Versions.as_view()),
    path("cells/<uuid:id>/layers", retrieval.Layers.as_view()),
    path("cells/<uuid:id>/proposals", cells.Proposals.as_view()),
    path("cells/<uuid:id>/revert", cells.Revert.as_view()),
    path("context", retrieval.Context.as_view()),
    path("recall", retrieval.Recall.as_view()),
    path("reconstruct", retrieval.Reconstruct.as_view()),
    path("undo", undoing.Undo.as_view()),
    path("compare", retrieval.Compare.as_view()),
]
