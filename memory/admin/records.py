from django.contrib import admin

from governance.admin.base import ReadOnlyAdmin
from memory.models import AcceptedPair, CellVersion, PairScore, Passage, RuleBook, Vector, VectorSpace, WaitingPassage

admin.site.register([AcceptedPair, PairScore, Passage, RuleBook, VectorSpace, WaitingPassage], ReadOnlyAdmin)


@admin.register(CellVersion)
class CellVersionAdmin(ReadOnlyAdmin):
    list_display = ("cell", "number", "change", "status", "actor", "created_at")
    list_filter = ("change",)
    readonly_fields = ("text", "reason")
    ordering = ("-created_at",)

    def text(self, version: CellVersion) -> str:
        return version.payload.content

    def reason(self, version: CellVersion) -> str:
        return version.payload.reason


@admin.register(Vector)
class VectorAdmin(ReadOnlyAdmin):
    list_display = fields = ("digest", "space")
