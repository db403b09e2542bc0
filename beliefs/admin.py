"""Read-only. Beliefs change in the dashboard. Whatever an agent wrote may hold a credential, so it is masked."""

from django.contrib import admin

from beliefs.models import Belief, BeliefVersion, ClaimIndex, Evidence, Rivalry, Workspace
from governance.admin.base import ReadOnlyAdmin
from governance.secret_detection import masked

admin.site.register(Rivalry, ReadOnlyAdmin)


@admin.register(Belief)
class BeliefAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "belief_type", "status", "visibility", "owner", "updated_at")
    list_filter = ("status", "belief_type", "visibility")
    search_fields = ("claim",)
    fields = ("text", "belief_type", "status", "visibility", "owner", "is_summary", "version", "created_at")
    ordering = ("-sequence",)

    def text(self, belief: Belief) -> str:
        return masked(belief.claim)


@admin.register(Evidence)
class EvidenceAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "belief", "supports", "weight", "reliability", "status", "actor", "observed_at")
    list_filter = ("status", "supports")
    list_select_related = ("belief", "payload", "actor")
    exclude = ("scope", "session_id")
    ordering = ("-created_at",)


@admin.register(BeliefVersion)
class BeliefVersionAdmin(ReadOnlyAdmin):
    list_display = ("belief", "number", "change", "actor", "created_at")
    exclude = ("tags", "scope", "session_id")
    ordering = ("-created_at",)


@admin.register(ClaimIndex)
class ClaimIndexAdmin(ReadOnlyAdmin):
    list_display = fields = ("belief", "judged")


@admin.register(Workspace)
class WorkspaceAdmin(ReadOnlyAdmin):
    list_display = fields = ("kind", "actor", "created_at", "expires_at")
