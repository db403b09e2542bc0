from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from governance.admin.base import ServiceAdmin, actor_of
from governance.forms import Lines
from memory.models import VocabularyEntry
from memory.rules import vocabulary


class EntryForm(forms.ModelForm):
    words = Lines(
        widget=forms.Textarea({"rows": 8}),
        help_text="Words or phrases, one on each line. Their other forms, and the value itself, match too.",
    )
    paths = Lines(widget=forms.Textarea({"rows": 5}), help_text="Globs such as *.tf or infra/**, one on each line.")


@admin.register(VocabularyEntry)
class VocabularyAdmin(ServiceAdmin):
    form = EntryForm
    fields = ("dimension", "value", "words", "paths")
    list_display = ("__str__", "words", "paths")
    list_filter = ("dimension",)
    search_fields = ("value", "words")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_edit(actor_of(request))

    def save_model(self, request: HttpRequest, obj: VocabularyEntry, form: Any, change: bool) -> None:
        vocabulary.save_entry(actor=actor_of(request), entry=obj, **form.cleaned_data)

    def delete_model(self, request: HttpRequest, obj: VocabularyEntry) -> None:
        vocabulary.delete_entry(actor=actor_of(request), entry=obj)
