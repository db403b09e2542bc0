"""A repository's settings, for the dashboard and the admin alike."""

from typing import Any

from django import forms

from codeindex import repositories
from codeindex.models import Repository
from governance.actors import Actor
from governance.forms import Form, Lines, untouched
from governance.models import Key

SETTINGS = ("path", "branch", "project", "excludes", "observed", "is_active")


class KeyChoice(forms.ModelMultipleChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.holder}, {obj}" + (f" ({obj.label})" if obj.label else "")


class RepositoryForm(Form):
    name = forms.CharField(help_text="A sync looks for the name of its folder's project.")
    path = forms.CharField(
        label="Folder on the server",
        required=False,
        help_text="The worker scans it every minute. Leave it empty if agents will sync from their own machines.",
    )
    branch = forms.CharField(
        label="Tracked branch",
        required=False,
        help_text="Only this one updates history and opens reviews. By default the folder's, or else main or master.",
    )
    project = forms.CharField(
        required=False, help_text="Keys that are limited to other projects cannot read it. By default, its name."
    )
    excludes = Lines(help_text="One on each line, as in .gitignore, which is respected too.")
    keys = KeyChoice(
        Key.objects.filter(revoked_at=None).select_related("principal").order_by("created_at"),
        label="Keys that may sync it",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    observed = forms.BooleanField(
        label="Run the observer",
        required=False,
        help_text="The server then keeps the files' text, and sends each changed file to the observer's model.",
    )
    is_active = forms.BooleanField(
        label="Active", required=False, initial=True, help_text="If not, it is not scanned and nothing in it is stale."
    )

    def start_from(self, repository: Repository | None) -> None:
        if repository:
            self.initial = {name: getattr(repository, name) for name in ("name", *SETTINGS)}
            self.initial["keys"] = list(repository.keys.all())
            self.fields["name"].disabled = True
            for name in (*SETTINGS, "keys"):
                self.fields[name].show_hidden_initial = True

    def submit(self, actor: Actor, repository: Repository | None) -> Repository:
        settings = {name: self.cleaned_data[name] for name in (*SETTINGS, "keys") if name not in untouched(self)}
        if not repository:
            return repositories.register(actor=actor, name=self.cleaned_data["name"], **settings)
        repositories.configure(actor=actor, repository=repository, **settings)
        return repository
