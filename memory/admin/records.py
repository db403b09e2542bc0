from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from governance.admin.base import ReadOnlyAdmin
from governance.secret_detection import masked
from memory.models import (
    AcceptedPair,
    CellVersion,
    CleanEntries,
    Contradiction,
    IndexEntry,
    Mirror,
    PairScore,
    Passage,
    Placement,
    Playbook,
    Receipt,
    RuleBook,
    RuleImport,
    RuleSet,
    Segment,
    Signal,
    Snapshot,
    SnapshotPart,
    Summary,
    Unchecked,
    Untended,
    Vector,
    VectorSpace,
    Violation,
    WaitingPassage,
)

admin.site.register(
    [AcceptedPair, Contradiction, Unchecked, PairScore, Passage, RuleBook, RuleSet, VectorSpace, WaitingPassage],
    ReadOnlyAdmin,
)
admin.site.register([CleanEntries, IndexEntry, Placement, Playbook, Signal, Snapshot, Summary, Untended], ReadOnlyAdmin)


@admin.register(RuleImport)
class RuleImportAdmin(ReadOnlyAdmin):
    list_display = fields = ("project", "files", "state", "actor", "created_at")


@admin.register(Mirror)
class MirrorAdmin(ReadOnlyAdmin):
    list_display = fields = ("project", "commit", "committed_at", "synced_at")


@admin.register(SnapshotPart)
class SnapshotPartAdmin(ReadOnlyAdmin):
    list_display = fields = ("snapshot", "kind")


@admin.register(CellVersion)
class CellVersionAdmin(ReadOnlyAdmin):
    list_display = ("cell", "number", "change", "status", "actor", "created_at")
    list_filter = ("change",)
    exclude = ("tags", "scope", "paths")  # They may hold a credential. The cell's page shows them masked.
    readonly_fields = ("text", "reason")
    ordering = ("-created_at",)

    def text(self, version: CellVersion) -> str:
        return masked(version.payload.content)

    def reason(self, version: CellVersion) -> str:
        return masked(version.payload.reason)


@admin.register(Receipt)
class ReceiptAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "actor", "session_id", "route", "rules")
    list_select_related = ("actor", "rules")
    ordering = ("-created_at",)


@admin.register(Violation)
class ViolationAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "actor", "session_id", "outcome", "rule")
    list_select_related = ("actor", "rule")
    ordering = ("-created_at",)


@admin.register(Vector)
class VectorAdmin(ReadOnlyAdmin):
    list_display = fields = ("digest", "space")


@admin.register(Segment)
class SegmentAdmin(ReadOnlyAdmin):
    list_display = fields = ("bucket", "size", "space")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Segment]:
        return super().get_queryset(request).defer("data")
