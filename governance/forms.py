"""Form parts that the dashboard and the admin share."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django import forms

from governance import tags
from governance.errors import Invalid, Refusal


def unix_lines(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def untouched(form: forms.BaseForm) -> list[str]:
    """The fields with `show_hidden_initial` that were left as shown. Saving those could undo a colleague's change."""
    return [name for name in form.fields if f"initial-{name}" in form.data and name not in form.changed_data]


def add_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    shown = {name for name in refusal.fields if name in form.fields and not form[name].is_hidden}
    for name in shown:
        form.add_error(name, forms.ValidationError(refusal.fields[name]))
    if not shown:
        form.add_error(None, refusal.in_words)


class LongText(forms.CharField):
    def __init__(self, *, rows: int = 3, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "dir": "auto"}), **options)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class Lines(forms.CharField):
    """A list, with one item on each line."""

    separator = "\n"

    def __init__(self, **options: Any) -> None:
        options.setdefault("widget", forms.Textarea({"rows": 2, "class": "growing"}))
        super().__init__(required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list | tuple) else value

    def split(self, text: str) -> list[str]:
        return text.split("\n")

    def clean(self, value: Any) -> list[str]:
        return [item.strip() for item in self.split(super().clean(value)) if item.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return unix_lines(data or "").strip() != (self.prepare_value(initial) or "")


class TagList(Lines):
    separator = ", "

    def __init__(self, example: str = "skill:deploy, project:billing", **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"placeholder": example}), **options)

    def split(self, text: str) -> list[str]:
        # A value may hold commas and spaces, so split only where another tag begins.
        return re.split(rf",\s*(?=\w+\s*:|$)|\s+(?=(?:{'|'.join(tags.DIMENSIONS)}):)", text)

    def clean(self, value: Any) -> list[str]:
        try:
            return list(tags.parse(super().clean(value)))
        except Invalid as error:
            raise forms.ValidationError(error.fields["tags"]) from error


class EndOfMinute(forms.DateTimeField):
    """The end of a period. A browser's field has no seconds, and "until 05:13" includes all of that minute."""

    widget = forms.DateTimeInput({"type": "datetime-local"})

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        return moment + timedelta(seconds=59, microseconds=999_999) if moment and value.count(":") == 1 else moment


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class Files(forms.Field):
    """Each is judged by itself later, so that a bad one does not refuse the rest."""

    def __init__(self, accept: Iterable[str] = (), **options: Any) -> None:
        super().__init__(widget=SeveralFiles({"accept": ",".join(accept)} if accept else {}), **options)


class Form(forms.Form):
    template_name = "parts/form.html"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["label_suffix"] = ""
        super().__init__(*arguments, **options)

    def valid_data(self) -> dict[str, Any]:
        """For a form that is not shown again. Raises Invalid."""
        if not self.is_valid():
            raise Invalid(**{name: list(map(str, errors)) for name, errors in self.errors.items()})
        return self.cleaned_data


class Filters(Form):
    """Read from the URL. Every field is optional."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.required = False

    @property
    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}


def choices(values: Any, blank: str | None = None) -> list[tuple[str, str]]:
    return ([] if blank is None else [("", blank)]) + [(value, value) for value in values]
