"""Prepared SQL for the statements of every request, which the ORM takes longer to compile than to run."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import chain
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)
DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    """The deadline that `deadlines.within` set has passed."""


def fetch(sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None, *, binary: bool = False) -> list[Any]:
    """Run a statement, and return its rows. With parameters it is prepared; without, it is taken to be used once."""
    if (deadline := DEADLINE.get()) and time.monotonic() >= deadline:
        raise OutOfTime
    connection = connections[DEFAULT_DB_ALIAS]
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    connection.validate_no_broken_transaction()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(sql, parameters, prepare=parameters is not None, binary=binary)
        return cursor.fetchall() if cursor.rownumber is not None else []


@contextmanager
def switched_on(setting: str) -> Iterator[None]:
    """Turn on a setting that the triggers read. It needs a transaction, whose rollback turns it off too."""
    assert connections[DEFAULT_DB_ALIAS].in_atomic_block
    fetch("SELECT set_config(%s, 'on', true)", [setting])
    yield
    fetch("SELECT set_config(%s, '', true)", [setting])


def compiled(rows: QuerySet[Any, Any]) -> str:
    """Return a query's SQL with its values quoted by the driver, for a caller to keep or to build on."""
    sql, parameters = rows.query.sql_with_params()
    return connections[DEFAULT_DB_ALIAS].ops.compose_sql(sql, parameters)  # type: ignore[attr-defined]


@cache
def _fields_of(model: type[Model]) -> list[Any]:
    return list(model._meta.concrete_fields)


def insert(rows: Sequence[M], *others: Sequence[Model], unless_present: bool = False) -> Sequence[M]:
    """As `bulk_create`, with `others` of other models in the same statement. Only `rows` get their generated columns.

    Rows travel as JSON, so that one prepared statement serves any number of them.
    """
    if not rows:
        return rows
    groups: list[Sequence[Any]] = [*filter(None, others), rows]
    models: Any = tuple(type(group[0]) for group in groups)
    statement, generated = _insert_statement(models, unless_present)
    for row, returned in zip(rows, fetch(statement, list(map(_as_json, groups))), strict=False):
        row.__dict__.update(zip(generated, returned, strict=True))
    for row in chain(*groups):
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return rows


def update(rows: Sequence[Model], columns: Sequence[str]) -> None:
    """As `bulk_update`, in a statement whose size does not grow with the rows."""
    if rows:
        meta = rows[0]._meta
        fields = [meta.pk, *(field for field in _fields_of(type(rows[0])) if field.column in columns)]
        changes = ", ".join(f'"{column}" = given."{column}"' for column in columns)
        fetch(
            f"UPDATE {meta.db_table} t SET {changes} FROM json_populate_recordset(NULL::{meta.db_table}, %s) given "
            f"WHERE t.{meta.pk.column} = given.{meta.pk.column} AND t.{meta.pk.column} = ANY(%s)",
            [_as_json(rows, fields), [row.pk for row in rows]],
        )


def _as_json(rows: Sequence[Model], fields: Sequence[Any] = ()) -> str:
    fields = fields or _given_fields(type(rows[0]))
    return json.dumps([{field.column: field.pre_save(row, True) for field in fields} for row in rows], default=str)


@cache
def _given_fields(model: type[Model]) -> list[Any]:
    return [field for field in _fields_of(model) if not field.db_returning]


@cache
def _insert_statement(models: tuple[type[Model], ...], unless_present: bool) -> tuple[str, list[str]]:
    parts = []
    for model in models:
        table, columns = model._meta.db_table, ", ".join(f'"{field.column}"' for field in _given_fields(model))
        parts.append(
            f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
        )
    before = ", ".join(f"part{i} AS ({part})" for i, part in enumerate(parts[:-1]))
    statement = f"WITH {before} {parts[-1]}" if before else parts[-1]
    if unless_present:
        return f"{statement} ON CONFLICT DO NOTHING", []
    generated = [field.column for field in _fields_of(models[-1]) if field.db_returning]
    return statement + (f" RETURNING {', '.join(generated)}" if generated else ""), generated


class Select(Generic[M]):
    """As `select_related`, with the condition in SQL. The model's own table is `t`."""

    def __init__(self, model: type[M], *related: str) -> None:
        self.model, self.related = model, related

    @cached_property
    def joined(self) -> list[Any]:
        return [self.model._meta.get_field(name) for name in self.related]

    @cached_property
    def head(self) -> str:
        tables = {"t": self.model} | {field.name: field.related_model for field in self.joined}
        columns = [f'"{alias}"."{field.column}"' for alias, model in tables.items() for field in _fields_of(model)]
        joins = [
            f'LEFT JOIN {f.related_model._meta.db_table} "{f.name}" ON "{f.name}".id = t.{f.column}'
            for f in self.joined
        ]
        return f"SELECT {', '.join(columns)} FROM {self.model._meta.db_table} t {' '.join(joins)}"

    def where(self, condition: str, *parameters: Any) -> list[M]:
        """Rows come in binary, which is quicker to read, and has their JSON parsed already."""
        found, width = [], len(_fields_of(self.model))
        shared: dict[tuple[Any, Any], Model | None] = {}
        for row in fetch(f"{self.head} WHERE {condition}", parameters, binary=True):
            instance, start = self.model.from_db(DEFAULT_DB_ALIAS, (), row[:width]), width
            for field in self.joined:
                end = start + len(_fields_of(field.related_model))
                if (key := (field.name, getattr(instance, field.attname))) not in shared:
                    shared[key] = key[1] and field.related_model.from_db(DEFAULT_DB_ALIAS, (), row[start:end])
                field.set_cached_value(instance, shared[key])
                start = end
            found.append(instance)
        return found
