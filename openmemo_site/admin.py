"""Other packages' models in the admin."""

from django.contrib import admin
from django.contrib.auth.models import Group
from django_q.models import Failure, OrmQ, Schedule, Success

from governance.admin.base import ReadOnlyAdmin

# Roles take the place of groups, and the worker's own pages would run any function that one names.
admin.site.unregister([Group, Failure, OrmQ, Schedule, Success])


@admin.register(Schedule)
class ScheduleAdmin(ReadOnlyAdmin):
    list_display = ("name", "minutes", "next_run")
    fields = list_display


@admin.register(Failure, Success)
class TaskAdmin(ReadOnlyAdmin):
    list_display = ("func", "started", "stopped", "attempt_count")
    fields = (*list_display, "result")
