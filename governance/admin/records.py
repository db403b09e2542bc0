from django.contrib import admin
from django.utils.html import format_html

from governance.admin.base import ReadOnlyAdmin
from governance.models import (
    AuditEvent,
    ConstitutionVersion,
    EndUser,
    Erasure,
    Job,
    Notice,
    Payload,
    Project,
    ReservedName,
    Review,
    Run,
    SignInAttempt,
    Tally,
    Webhook,
    WriteRecord,
)
from governance.secret_detection import masked


@admin.register(Review)
class ReviewAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "status", "created_at", "in_the_queue")
    list_filter = ("status", "kind")
    list_select_related = ("actor",)
    readonly_fields = ("in_the_queue",)
    ordering = ("-created_at",)

    def in_the_queue(self, review: Review) -> str:
        return format_html('<a href="{}">{}</a>', review.get_absolute_url(), "Decide" if review.is_open else "View")


@admin.register(AuditEvent)
class AuditEventAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "actor", "action", "refusal", "subject_id")
    search_fields = ("actor__name", "action")


@admin.register(ConstitutionVersion)
class ConstitutionVersionAdmin(ReadOnlyAdmin):
    list_display = ("number", "actor", "created_at")


@admin.register(Payload)
class PayloadAdmin(ReadOnlyAdmin):
    list_display = ("id", "created_at")
    fields = ("created_at", "text", "why")

    def text(self, payload: Payload) -> str:
        return masked(payload.content)

    def why(self, payload: Payload) -> str:
        return masked(payload.reason)


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ("name", "queued_at", "ran_at")


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "job", "counts", "error")


@admin.register(EndUser)
class EndUserAdmin(ReadOnlyAdmin):
    list_display = ("user_id", "created_at")
    search_fields = ("user_id",)


@admin.register(Erasure)
class ErasureAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "actor", "subject_id", "whole")


@admin.register(WriteRecord)
class WriteRecordAdmin(ReadOnlyAdmin):
    list_display = ("idempotency_key", "owner", "created_at")


admin.site.register([Notice, Project, ReservedName, SignInAttempt, Tally], ReadOnlyAdmin)


@admin.register(Webhook)
class WebhookAdmin(ReadOnlyAdmin):
    list_display = fields = ("host", "events", "created_at")

    def host(self, webhook: Webhook) -> str:
        return str(webhook)
