"""The time of a belief search as the store grows tenfold. They are loaded without the judge."""

import json
import random
import subprocess
import sys

import click

from bench.harness import Api, Timer, run_sql, serving, table
from bench.texts import question_about, texts

QUESTIONS, AT_ONCE = 200, 1000
INDEX = "claim_by_meaning"


def load(claims: list[str]) -> None:
    """Only the rows that a search reads, so they have no history."""
    from openmemo_site.commands.session import operator_session

    with operator_session() as operator:
        from django.db import connection
        from django.utils import timezone

        from beliefs import index, reads
        from beliefs.models import Belief, ClaimIndex, Evidence
        from governance import agents, tags
        from governance.models import Payload
        from memory.inference.runtime import Network

        Network.threads, now, model = 2, timezone.now(), index.model()
        owner, payload = agents.ensure_agent("alone", actor=operator), Payload.objects.create()
        columns = {
            "owner": owner,
            "visibility": "private",
            "scope": tags.scope_keys([]),
            "belief_type": "fact",
            "status": "active",
        }
        item = {
            "actor": owner,
            "payload": payload,
            "supports": True,
            "weight": 0.7,
            "reliability": 0.8,
            "status": "active",
        }
        [by_meaning] = [db_index for db_index in ClaimIndex._meta.indexes if db_index.name == INDEX]
        assert model
        with connection.schema_editor() as editor:  # Building it at the end is many times quicker.
            editor.remove_index(ClaimIndex, by_meaning)
        for start in range(0, len(claims), AT_ONCE):
            batch = claims[start : start + AT_ONCE]
            created = Belief.objects.bulk_create(
                Belief(**columns, claim=text, digest=reads.digest_of_claim(text)) for text in batch
            )
            ClaimIndex.objects.bulk_create(
                index.row_for(*pair, judged=True) for pair in zip(created, model.passages(batch), strict=True)
            )
            Evidence.objects.bulk_create(
                Evidence(**item, belief=belief, source=belief.digest, observed_at=now, since=now) for belief in created
            )
        with connection.schema_editor() as editor:
            editor.execute("SET LOCAL maintenance_work_mem = '1GB'")
            editor.add_index(ClaimIndex, by_meaning)


@click.command(help=__doc__)
@click.option("--beliefs", default=100_000, show_default=True, type=click.IntRange(10 * QUESTIONS))
@click.option("--loading", is_flag=True, hidden=True)
def main(beliefs: int, loading: bool) -> None:
    if loading:
        return load(json.load(sys.stdin))
    claims, rows, stored = texts(beliefs), [], 0
    with serving() as server:
        client = Api(server).client
        for size in (beliefs // 10, beliefs):
            command = [sys.executable, "-m", "bench.belief_scale", "--loading"]
            subprocess.run(
                command, input=json.dumps(claims[stored:size]), text=True, env=server.environment, check=True
            )
            run_sql(server, "VACUUM ANALYZE")
            stored, timer, chance, found = size, Timer(), random.Random(1), 0
            for claim in chance.sample(claims[:size], QUESTIONS):
                params = {"agent_id": "alone", "query": question_about(sentence := claim.rpartition(": ")[2], chance)}
                hits = timer(client.get, "beliefs/search", params=params).raise_for_status().json()["results"]
                found += any(hit["claim"].endswith(sentence) for hit in hits)
            rows.append([f"{size:,}", timer, f"{found / QUESTIONS:.2f}"])
    table(["Beliefs", "Search", "Found"], rows)


if __name__ == "__main__":
    main()
