from django.urls import path

from beliefs.api import reads, workspaces, writes

urlpatterns = [
    path("health", reads.Health.as_view()),
    path("believe", writes.Believe.as_view()),
    path("revise", writes.Revise.as_view()),
    path("retract", writes.Retract.as_view()),
    path("evidence/<uuid:id>/retract", writes.RetractOne.as_view()),
    path("consolidate", writes.Consolidate.as_view()),
    path("explain", reads.Explain.as_view()),
    path("search", reads.Search.as_view()),
    path("query_multihop", reads.Multihop.as_view()),
    path("beliefs", reads.Listing.as_view()),
    path("beliefs/<uuid:id>", reads.Detail.as_view()),
    path("beliefs/<uuid:id>/versions", reads.Versions.as_view()),
    path("memory_tier/<uuid:id>", reads.Tier.as_view()),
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
