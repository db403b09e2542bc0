from django.db import migrations

# Only the open ones: these columns route a review, and say who may decide it.
FILL = """
    UPDATE governance_review review SET rule_ids = about.rule_ids, scope = about.scope FROM (
        SELECT subject.review_id,
            coalesce(array_agg(DISTINCT cell.id) FILTER (WHERE cell.mandatory), '{}') AS rule_ids,
            coalesce(array_agg(DISTINCT tag) FILTER (WHERE tag ~ '^(project|agent):'), '{}') AS scope
        FROM (
            SELECT id AS review_id, subject_id AS cell_id FROM governance_review WHERE status = 'open'
            UNION SELECT review_id, older_id FROM memory_contradiction
        ) subject JOIN memory_cell cell ON cell.id = subject.cell_id LEFT JOIN unnest(cell.tags) tag ON true
        GROUP BY subject.review_id
    ) about WHERE review.id = about.review_id AND review.status = 'open'
"""


class Migration(migrations.Migration):
    dependencies = [("governance", "0012_owners_and_exceptions"), ("memory", "0015_owners_and_exceptions")]
    operations = [migrations.RunSQL(FILL, migrations.RunSQL.noop)]
