from django.urls import path

from beliefs.api import reading, workspaces, writing

urlpatterns = [
    path("health", reading.Health.as_view()),
    path("believe", writing.Believe.as_view()),
    path("revise", writing.Revise.as_view()),
    path("retract", writing.Retract.as_view()),
    path("evidence/<uuid:id>/retract", writing.RetractOne.as_view()),
    path("consolidate", writing.Consolidate.as_view()),
    path("explain", reading.Explain.as_view()),
    path("search", reading.Search.as_view()),
    path("query_multihop", reading.Multihop.as_view()),
    path("beliefs", reading.Listing.as_view()),
    path("beliefs/<uuid:id>", reading.Detail.as_view()),
    path("beliefs/<uuid:id>/versions", reading.Versions.as_view()),
    path("memory_tier/<uuid:id>", reading.Tier.as_view()),
    path("frame/open", workspaces.OpenFrame.as_view()),
    path("frame/<uuid:id>", workspaces.CloseFrame.as_view()),
    path("frame/<uuid:id>/add", workspaces.AddToFrame.as_view()),
    path("frame/<uuid:id>/scratchpad", workspaces.Scratchpad.as_view()),
    path("frame/<uuid:id>/context", workspaces.FrameContext.as_view()),
    path("frame/<uuid:id>/commit", workspaces.CommitFrame.as_view()),
    path("sandbox/fork", workspaces.Fork.as_view()),
    path("sandbox/<uuid:id>", workspaces.Sandbox.as_view()),
    path("sandbox/<uuid:id>/assume", workspaces.Assume.as_view()),
    path("sandbox/<uuid:id>/retract", workspaces.LeaveOut.as_view()),
    path("sandbox/<uuid:id>/beliefs/<uuid:belief_id>", workspaces.Resolve.as_view()),
]
