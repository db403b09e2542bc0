from django.urls import path

from memory.api.compat import views

urlpatterns = [
    path("memory/write", views.Write.as_view()),
    path("memory/search", views.Search.as_view()),
    path("memory/recall", views.Recall.as_view()),
    path("memory/reconstruct", views.Reconstruct.as_view()),
    path("memory/scenes", views.Scenes.as_view()),
    path("memory/governance", views.Maintain.as_view()),
    path("memory/<str:id>", views.Delete.as_view()),
    path("agent/context", views.AgentContext.as_view()),
    path("api/maintain", views.Maintain.as_view()),
    path("api/stats", views.Stats.as_view()),
    path("constitution", views.Constitution.as_view()),
]
