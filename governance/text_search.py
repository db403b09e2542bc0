"""Finding a text in a column, whatever its case and its Unicode form."""

import re

from django.db.models import CharField, Q, TextField, Transform

from governance.text import nfc

LONGEST_PATTERN = 500  # Characters. PostgreSQL refuses a very long pattern, and the start of a text is enough.


@CharField.register_lookup
@TextField.register_lookup
class _Composed(Transform):
    lookup_name = "nfc"
    template = "normalize(%(expressions)s, NFC)"


def containing(text: str, *columns: str) -> Q:
    """The rows that have `text` in any of these columns."""
    if text.isascii():
        lookup, value = "icontains", text
    else:  # In the C locale, PostgreSQL knows the case of ASCII letters alone.
        lookup, value = "nfc__regex", "".join(map(_in_any_case, nfc(text)[:LONGEST_PATTERN]))
    return Q(*((f"{column}__{lookup}", value) for column in columns), _connector=Q.OR)


def _in_any_case(character: str) -> str:
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(character)
