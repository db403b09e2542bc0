from django.urls import path

from memory.api import cells, handoffs, overview, receipts, retrieval, rules, undoing

urlpatterns = [
    path("cells", cells.Cells.as_view()),
    path("cells/batch", cells.CellBatch.as_view()),
    path("cells/keyed", cells.Keyed.as_view()),
    path("cells/<uuid:id>", cells.CellDetail.as_view()),
    path("cells/<uuid:id>/versions", cells.Versions.as_view()),
    path("cells/<uuid:id>/layers", retrieval.Layers.as_view()),
    path("cells/<uuid:id>/proposals", cells.Proposals.as_view()),
    path("cells/<uuid:id>/revert", cells.Revert.as_view()),
    path("cells/<uuid:id>/flags", cells.Flags.as_view()),
    path("writes/<path:key>", cells.Written.as_view()),
    path("handoffs", handoffs.Handoffs.as_view()),
    path("guardrail", rules.Guardrail.as_view()),
    path("detect", rules.Detect.as_view()),
    path("rulebook", rules.RuleBook.as_view()),
    path("receipts", receipts.Receipts.as_view()),
    path("receipts/<uuid:id>/cut", receipts.ReportCut.as_view()),
    path("stats", overview.Stats.as_view()),
    path("scenes", overview.Scenes.as_view()),
    path("context", retrieval.Context.as_view()),
    path("recall", retrieval.Recall.as_view()),
    path("reconstruct", retrieval.Reconstruct.as_view()),
    path("undo", undoing.Undo.as_view()),
    path("compare", retrieval.Compare.as_view()),
]
