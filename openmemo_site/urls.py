from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from openmemo_site import monitoring, views
from openmemo_site.connect.mcp import mcp
from openmemo_site.connect.views import client_wheel, connect, current_wheel, installer
from openmemo_site.navigation import settings_index
from openmemo_site.overview.search import search
from openmemo_site.overview.views import overview
from openmemo_site.projects import api as projects_api
from openmemo_site.projects import views as projects

urlpatterns = [
    path("", overview, name="home"),
    path("search", search, name="search"),
    path("projects", projects.projects, name="projects"),
    path("projects/<path:name>", projects.project, name="project"),
    path("settings", settings_index, name="settings"),
    path("health", monitoring.health),
    path("ready", monitoring.ready),
    path("metrics", monitoring.Metrics.as_view()),
    path("mcp", mcp),
    path("connect", connect, name="connect"),
    path("connect/install.py", installer),
    path("connect/client.whl", current_wheel),
    path("connect/<str:name>", client_wheel, name="client_wheel"),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="docs"),
    path("api/v1/projects", projects_api.Projects.as_view()),
    path("api/v1/projects/<path:name>", projects_api.ProjectDetail.as_view()),
    path("api/v1/", include("governance.api.urls")),
    path("api/v1/", include("memory.api.urls")),
    path("api/v1/beliefs/", include("beliefs.api.urls")),
    path("api/v1/code/", include("codeindex.api.urls")),
    path("", include("memory.api.compat.urls")),
    path("", include("governance.urls")),
    path("", include("memory.urls")),
    path("", include("beliefs.urls")),
    path("", include("codeindex.urls")),
    path("admin/", admin.site.urls),
]

handler400 = views.bad_request
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
