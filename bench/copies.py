"""Grow a store in SQL, far faster than it could be written. The copies have no history, and synthetic vectors."""

import psycopg

TABLES = ["memory_cell", "memory_passage", "memory_vector"]
COPY = "md5({}::text || copy)::uuid"
# It names `copy` so that it is drawn anew for each.
NOISE = "ARRAY(SELECT (random() - 0.5) * 0.06 FROM generate_series(1, vector_dims(embedding) + 0 * copy))::halfvec"
ANOTHER = "(SELECT other FROM others WHERE place = 1 + abs(hashtext(digest::text || copy) % (TABLE how_many)))"
# For each table: the rows to copy, and the columns that differ. None leaves one to its default.
CHANGES: dict[str, tuple[str, dict[str, str | None]]] = {
    "memory_vector": (
        "digest IN (SELECT digest FROM memory_passage WHERE cell_id IN (TABLE chosen)) "
        "AND space IN (SELECT id FROM memory_vectorspace)",
        {"id": None, "digest": COPY.format("digest"), "embedding": "l2_normalize(embedding + {shift})"},
    ),
    "memory_passage": (
        "cell_id IN (TABLE chosen)",
        {"id": None, "cell_id": COPY.format("cell_id"), "digest": COPY.format("digest")},
    ),
    "memory_cell": ("id IN (TABLE chosen)", {"id": COPY.format("id"), "sequence": None, "identity": "NULL"}),
}


def multiply(url: str, times: int, clumped: bool) -> int:
    """A copy's vector is halfway to another cell's, or if `clumped`, close by. Returns the database's size in bytes."""
    with psycopg.connect(url) as connection:
        run = connection.execute
        run("SET maintenance_work_mem = '3GB'")
        run("CREATE TEMPORARY TABLE chosen AS SELECT id FROM memory_cell WHERE cell_type = 'fact' AND NOT mandatory")
        run(
            "CREATE TEMPORARY TABLE others (place, other) AS SELECT row_number() OVER (), embedding "
            f"FROM memory_vector WHERE {CHANGES['memory_vector'][0]}"
        )
        run("CREATE INDEX ON others (place)")
        run("CREATE TEMPORARY TABLE how_many AS SELECT count(*) FROM others")
        indexes = run(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = ANY(%s) AND indexdef ~ 'USING gin'",
            [TABLES],
        ).fetchall()
        for name, _ in indexes:
            run(f'DROP INDEX "{name}"')
        for name, (rows, changed) in CHANGES.items():
            every = {col.name: f'"{col.name}"' for col in run(f"SELECT * FROM {name} LIMIT 0").description or ()}
            values = {f'"{column}"': value for column, value in (every | changed).items() if value}
            selected = ", ".join(values.values()).format(shift=NOISE if clumped else ANOTHER)
            run(
                f"INSERT INTO {name} ({', '.join(values)}) SELECT {selected} "
                f"FROM {name}, generate_series(2, {times}) copy WHERE {rows}"
            )
        run(
            "INSERT INTO memory_indexentry (passage_id, partition, packed) SELECT p.id, owned.partition, false "
            "FROM memory_passage p JOIN memory_cell c ON c.id = p.cell_id JOIN ("
            "SELECT DISTINCT owner_id, visibility, partition FROM memory_indexentry JOIN memory_passage p "
            "ON p.id = passage_id JOIN memory_cell c ON c.id = p.cell_id WHERE end_user_id IS NULL"
            ") owned USING (owner_id, visibility) "
            "WHERE NOT EXISTS (SELECT FROM memory_indexentry WHERE passage_id = p.id)"
        )
        connection.commit()
        connection.autocommit = True
        for _, definition in indexes:
            run(definition)
        run("VACUUM ANALYZE")
        return run("SELECT pg_database_size(current_database())").fetchall()[0][0]
