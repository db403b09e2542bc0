from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from openmemo_site import views

urlpatterns = [
    path("", views.home, name="home"),
    path("health", views.health),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="docs"),
    path("api/v1/", include("governance.api.urls")),
    path("api/v1/", include("memory.api.urls")),
    path("", include("memory.api.compat.urls")),
    path("", include("governance.urls")),
    path("", include("memory.urls")),
    path("admin/", admin.site.urls),
]

handler400 = views.bad_request
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
