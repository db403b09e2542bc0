from django.urls import path

from codeindex.views import browsing, repositories

urlpatterns = [
    path("code", browsing.code, name="code"),
    path("code/stale", browsing.stale, name="code_stale"),
    path("code/open", browsing.place, name="code_place"),
    path("code/symbols/<uuid:id>", browsing.symbol, name="code_symbol"),
    path("code/new", repositories.settings, name="code_new"),
    path("code/repositories/<str:name>", repositories.repository, name="code_repository"),
    path("code/repositories/<str:name>/settings", repositories.settings, name="code_settings"),
]
