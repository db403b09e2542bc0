from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest

from governance import agents, people
from governance.admin.base import ReadOnlyAdmin, ServiceAdmin, actor_of
from governance.models import Agent, Group, Key, KeyUsage, Person, Principal, RefusedKey


@admin.register(Agent)
class AgentAdmin(ServiceAdmin):
    list_display = ("name", "description", "is_active", "created_at")
    search_fields = ("name",)

    def get_fields(self, request: HttpRequest, obj: Agent | None = None) -> Any:
        return ["name", "description", *(["is_active", "responsible"] if obj else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> Any:
        return ["name", "responsible"] if obj else []

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        actor = actor_of(request)
        if change:
            agents.update_agent(actor=actor, agent=obj, description=obj.description, is_active=obj.is_active)
        else:
            obj.pk = agents.create_agent(actor=actor, name=obj.name, description=obj.description).pk


@admin.register(Group)
class GroupAdmin(ReadOnlyAdmin):
    list_display = fields = ("handle", "agents")

    def agents(self, group: Group) -> str:
        return ", ".join(map(str, group.members))


class PersonForm(forms.ModelForm):
    new_password = forms.CharField(
        required=False,
        strip=False,
        help_text="Leave this empty to set none.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@admin.register(Person)
class PersonAdmin(ServiceAdmin):
    form = PersonForm
    list_display = ("name", "role", "is_active", "last_login")

    def get_fields(self, request: HttpRequest, obj: Person | None = None) -> Any:
        password = ["new_password"] if self.has_change_permission(request) else []
        return ["name", "role", *(["is_active"] if obj else []), *password]

    def get_readonly_fields(self, request: HttpRequest, obj: Person | None = None) -> Any:
        return ["name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Person, form: Any, change: bool) -> None:
        actor, password = actor_of(request), form.cleaned_data["new_password"] or None
        if not change:
            obj.pk = people.create_person(actor=actor, name=obj.name, role=obj.role, password=password).pk
            return
        if password:
            people.check_password(password)
        if (updated := people.update_person(actor=actor, person=obj, role=obj.role, is_active=obj.is_active)).changed:
            self.report(request, updated.message)
        if password:
            people.set_password(actor=actor, person=obj, password=password)
            update_session_auth_hash(request, obj)


@admin.register(Principal)
class PrincipalAdmin(ReadOnlyAdmin):
    list_display = fields = ("name", "kind", "created_at")
    list_filter = ("kind",)


@admin.register(Key)
class KeyAdmin(ReadOnlyAdmin):
    list_display = ("prefix", "holder", "label", "state", "created_at")
    list_select_related = ("principal",)
    exclude = ("digest",)
    ordering = ("-created_at",)


@admin.register(RefusedKey)
class RefusedKeyAdmin(ReadOnlyAdmin):
    list_display = fields = ("key", "calls", "last_call_at")


@admin.register(KeyUsage)
class KeyUsageAdmin(ReadOnlyAdmin):
    list_display = ("key", "last_used_at", "requests")
