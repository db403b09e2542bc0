"""What replies hold, for the OpenAPI description."""

from rest_framework import serializers as s

from memory.api.serializers.outputs import Cell, Staleness, texts


def _objects(help_text: str = "") -> s.ListField:
    return s.ListField(child=s.DictField(), help_text=help_text)


class Extraction(s.Serializer):
    language = s.CharField()
    file = s.CharField(allow_null=True)
    file_hash = s.CharField()
    functions = _objects("Flat, with methods and nested functions.")
    classes = _objects()
    imports = _objects()
    has_errors = s.BooleanField()
    error_line = s.IntegerField(allow_null=True)


class Repository(s.Serializer):
    name = s.CharField()
    project = s.CharField()
    branch = s.CharField(allow_null=True)
    excludes = texts()
    observed = s.BooleanField()
    is_active = s.BooleanField()
    files = s.IntegerField()
    checked_at = s.DateTimeField(allow_null=True)
    scanning = s.BooleanField()
    progress = s.DictField(child=s.IntegerField())
    path = s.CharField(allow_null=True, required=False)
    keys = texts(required=False)
    problem = s.CharField(allow_null=True, required=False)


class Received(s.Serializer):
    received = s.IntegerField()


class Synced(s.Serializer):
    wanted = s.ListField(child=s.CharField(), help_text="Send these to `/code/sources`, and then ask again.")
    changed = s.IntegerField()
    left = s.IntegerField(help_text="Ask again until this is 0.")
    tracked = s.BooleanField()
    branch = s.CharField()
    problems = s.DictField(child=s.CharField())


class SourceFile(s.Serializer):
    repository = s.CharField()
    path = s.CharField()
    file_hash = s.CharField()
    has_errors = s.BooleanField()
    problem = s.CharField(allow_null=True)
    checked_against = s.ChoiceField(["disk", "sync", "scan"])
    branch = s.CharField()
    checked_at = s.DateTimeField(allow_null=True)


class Symbol(s.Serializer):
    name = s.CharField()
    kind = s.CharField()
    signature = s.CharField()
    signature_hash = s.CharField()
    body_hash = s.CharField()
    ast_hash = s.CharField()
    line_start = s.IntegerField()
    line_end = s.IntegerField()
    active_pointer = s.CharField()


class DualTrackEntry(s.Serializer):
    observation_id = s.CharField()
    timestamp = s.DateTimeField()
    symbolic_layer = s.DictField()
    semantic_layer = s.DictField()
    linkage = s.DictField()
    version = s.IntegerField(required=False)
    owner = s.CharField(required=False)
    stale = s.BooleanField(required=False)
    stale_note = s.CharField(required=False)
    staleness = Staleness(many=True, required=False)


class FoundSymbol(SourceFile, Symbol):
    definitions = _objects("One for each overload.")
    observations = DualTrackEntry(many=True)
    memories = Cell(many=True)


class Lookup(s.Serializer):
    results = FoundSymbol(many=True)
    next = s.CharField(allow_null=True)
    message = s.CharField(required=False)


class Outline(SourceFile):
    symbols = Symbol(many=True)
    imports = _objects("Each with the `paths` that it resolves to.")


class Dependents(SourceFile):
    dependents = _objects("Each import, with the `path` that has it.")


class SymbolVersion(s.Serializer):
    version = s.IntegerField()
    change = s.ChoiceField(["added", "signature", "body", "removed"])
    signature = s.CharField()
    signature_hash = s.CharField()
    body_hash = s.CharField()
    created_at = s.DateTimeField()


class Checked(s.Serializer):
    matches = s.BooleanField()
    differences = texts()
    omissions = s.ListField(child=s.CharField(), help_text="What is true of it, and was left unsaid.")
    signature = s.CharField(allow_null=True, help_text="The real one. Null if there is no such symbol.")
    symbol = s.DictField(allow_null=True)
