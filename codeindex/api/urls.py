from django.urls import path

from codeindex.api import facts, repositories

urlpatterns = [
    path("extract", facts.Extract.as_view()),
    path("symbols", facts.Symbols.as_view()),
    path("outline", facts.Outline.as_view()),
    path("dependents", facts.Dependents.as_view()),
    path("history", facts.History.as_view()),
    path("check", facts.Check.as_view()),
    path("observations", facts.Observations.as_view()),
    path("repositories", repositories.Repositories.as_view()),
    path("repositories/<str:name>", repositories.RepositoryDetail.as_view()),
    path("repositories/<str:name>/scan", repositories.Scan.as_view()),
    path("sources", repositories.Sources.as_view()),
    path("sync", repositories.Sync.as_view()),
]
