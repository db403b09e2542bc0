"""Declaring tools, and calling them with arguments as models really send them."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from openmemo.errors import OpenMemoError, invalid
from openmemo.memory import Memory

Schema = dict[str, Any]
Run = Callable[..., dict[str, Any]]
TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}

ALSO_CALLED = {"query": "text", "task": "text", "cell_type": "memory_type", "type": "memory_type", "top_k": "limit"}
ALSO_CALLED |= dict.fromkeys(["id", "path", "name", "document_id"], "document")


class Tool(NamedTuple):
    name: str
    description: str
    schema: Schema
    read_only: bool
    run: Run
    only_adds: bool = False


TOOLS: dict[str, Tool] = {}


def tool(
    *required: str, read_only: bool = False, only_adds: bool = False, **parameters: Schema
) -> Callable[[Run], Run]:
    """The function's name and docstring are the tool's. Each parameter has one plain type, which all hosts read."""

    def register(run: Run) -> Run:
        schema = {"type": "object", "properties": parameters, "required": list(required)}
        description = " ".join((run.__doc__ or "").split())
        TOOLS[run.__name__] = Tool(run.__name__, description, schema, read_only, run, only_adds)
        return run

    return register


def described(schema_as: str) -> list[dict[str, Any]]:
    return [{"name": spec.name, "description": spec.description, schema_as: spec.schema} for spec in TOOLS.values()]


def plain(kind: str, description: str, **more: Any) -> Schema:
    return {"type": kind, "description": description, **more}


def text(description: str, *choices: str) -> Schema:
    return plain("string", description, **{"enum": list(choices)} if choices else {})


def texts(description: str) -> Schema:
    return plain("array", description, items={"type": "string"})


def call_tool(memory: Memory, name: str, arguments: Any) -> dict[str, Any]:
    """Run a tool. Returns its result, or `error` and `code` for the model to act on."""
    try:
        if name not in TOOLS:
            raise invalid("name", f"There is no tool {name}. There are: {', '.join(TOOLS)}.")
        schema, given = TOOLS[name].schema, coerced("arguments", arguments or {}, {"type": "object"})
        given = {meant(key, schema, given): value for key, value in given.items()}
        known = {
            key: coerced(key, value, schema["properties"][key])
            for key, value in given.items()
            if key in schema["properties"] and value is not None and (value != "" or key in schema["required"])
        }
        if missing := [key for key in schema["required"] if key not in known]:
            raise invalid(missing[0], "This argument is required.")
        if given.get("user_id") and "user_id" not in known:  # Ignored, it would make one person's matter everyone's.
            raise invalid("user_id", "This tool takes none.")
        if given.get("user_id") == "" and "user_id" in schema["properties"] and not memory.user_id:
            raise invalid(
                "user_id", "May not be blank. Give the end user's id, or leave it out if this is about nobody."
            )
        if memory.user_id and (known.get("user_id") or memory.user_id) != memory.user_id:
            raise invalid("user_id", "This connection serves another end user. Leave it out.")
        result = TOOLS[name].run(memory.using(user_id=known.pop("user_id", None)), **known)
    except OpenMemoError as error:
        return {"error": str(error), "code": error.code}
    unknown = [f"Ignored the unknown argument '{key}'." for key in given if key not in schema["properties"]]
    return result | ({"warnings": result.get("warnings", []) + unknown} if unknown else {})


def meant(name: str, schema: Schema, given: Mapping[str, Any]) -> str:
    """A slip here would get an agent the rules of no task at all."""
    other, known = ALSO_CALLED.get(name), schema["properties"]
    return other if other and name not in known and other in known.keys() - given else name


def coerced(name: str, value: Any, schema: Mapping[str, Any]) -> Any:
    """Models often send a list, an object, a number or a flag as the text of its JSON."""
    kind = schema["type"]
    if isinstance(value, str) and kind != "string":
        try:
            decoded = json.loads(value.lower() if kind == "boolean" else value)
        except ValueError:
            decoded = None
        if isinstance(decoded, TYPES[kind]):
            value = decoded
        elif kind == "array":
            value = [value]
    if name == "user_id" and type(value) is int:
        value = str(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    if name == "tags":  # These have several spellings, and the SDK reads them all.
        return value
    if not isinstance(value, TYPES[kind]) or isinstance(value, bool) != (kind == "boolean"):
        raise invalid(name, f"Must be of type {kind}.")
    if "enum" in schema and value not in schema["enum"]:
        raise invalid(name, f"Must be one of: {', '.join(schema['enum'])}.")
    return [coerced(name, item, schema["items"]) for item in value] if kind == "array" else value
