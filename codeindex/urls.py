from django.urls import path

from codeindex.views import pages, repositories

urlpatterns = [
    path("code", pages.code, name="code"),
    path("code/stale", pages.stale, name="code_stale"),
    path("code/open", pages.place, name="code_place"),
    path("code/symbols/<uuid:id>", pages.symbol, name="code_symbol"),
    path("code/new", repositories.settings, name="code_new"),
    path("code/repositories/<str:name>", repositories.repository, name="code_repository"),
    path("code/repositories/<str:name>/settings", repositories.settings, name="code_settings"),
]
