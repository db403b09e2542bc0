"""Every name that a program may have been written against, as lines to compare."""

import inspect
from importlib import import_module

import click

import openmemo
from openmemo.cli import main
from openmemo.tools import TOOLS
from tests.site.test_every_route import routes

ADAPTERS = ("autogen", "langchain", "langchain_agents", "langgraph", "mcp", "openclaw")


def fields(node, schemas, at, within=()):
    if isinstance(node, list):
        for each in node:
            yield from fields(each, schemas, at, within)
    elif isinstance(node, dict):
        if (name := node.get("$ref", "").rpartition("/")[2]) and name not in within:
            yield from fields(schemas[name], schemas, at, (*within, name))
        yield from (f"{at}={value}" for value in node.get("enum", ()))
        for name, inner in node.get("properties", {}).items():
            yield from [f"{at}.{name}", *fields(inner, schemas, f"{at}.{name}", within)]
        for part in ("schema", "items", "allOf", "oneOf", "anyOf", "additionalProperties"):
            yield from fields(node.get(part), schemas, at, within)


def api(description):
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield from [
                route := f"{method} {path}",
                *(f"{route}?{each['name']}" for each in operation.get("parameters", ())),
            ]
            for part, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
                yield from fields(
                    [*body.get("content", {}).values()], description["components"]["schemas"], f"{route} {part}"
                )


def commands(command=main, at="openmemo"):
    yield at
    yield from (f"{at} {flag}" for each in command.params if isinstance(each, click.Option) for flag in each.opts)
    if isinstance(command, click.Group):
        for name in command.list_commands(context := click.Context(command)):
            yield from commands(command.get_command(context, name), f"{at} {name}")


def signatures(thing, at):
    yield at
    if inspect.isclass(thing):
        for name, member in inspect.getmembers(thing, inspect.isfunction):
            if (name == "__init__" or name[0] != "_") and member.__module__.startswith("openmemo"):
                yield from signatures(member, f"{at}.{name}")
    else:
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            yield f"{at} {each.name}" + f" at {place}" * (each.kind < each.VAR_POSITIONAL)


def names():
    yield from (f"route {each}" for each in routes() if not each.startswith("/admin/"))
    yield from commands()
    for name, tool in TOOLS.items():
        yield from [f"tool {name}", *(f"tool {name} {each}" for each in tool.schema["properties"])]
    for name in openmemo.__all__:
        yield from signatures(getattr(openmemo, name), name)
    for module in (import_module(f"openmemo.adapters.{each}") for each in ADAPTERS):
        for name, adapter in inspect.getmembers(module, inspect.isclass):
            if adapter.__module__ == module.__name__:
                yield from signatures(adapter, f"{module.__name__}.{name}")
