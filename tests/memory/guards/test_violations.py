from datetime import timedelta

import pytest
from django.db.models import F

from memory import jobs
from memory.models import Violation
from openmemo.guards.records import masked_command
from tests.cast import amend, words
from tests.memory.guards.conftest import GUARD


def details(caller, **query):
    return [row["detail"] for row in caller.get("violations", **query)["results"]]


def test_they_are_listed_newest_first_in_pages(report, reviewer, rule):
    for number in "123":
        report(number)
    first = reviewer.get("violations", limit=2)
    assert [row["detail"] for page in (first, reviewer.get(first["next"])) for row in page["results"]] == [*"321"]
    assert details(reviewer, rule_id=rule["id"]) == []


def test_an_agent_sees_only_its_own(report, owner, teammate):
    report()
    assert (details(owner), details(teammate)) == (["terraform destroy"], [])


def test_a_retry_adds_nothing_and_a_late_report_keeps_its_time(report, reviewer):
    first = report("late", waited=3_600_000)
    report("now")
    assert report("late", id=first["id"])["outcome"] == "duplicate"
    assert details(reviewer) == ["now", "late"]


def test_a_report_cannot_invent_a_guard_a_permission_or_a_hidden_rule(report, guarded, reviewer):
    hidden = reviewer.rule("Sign tags", {"audience": ["teammate"]}, visibility="restricted", guards=[GUARD])
    report(expect=404, rules=[hidden])
    report(expect=404, rules=[guarded | {"guards": [GUARD | {"command": "ls"}]}])
    report(expect=400, outcome="allowed")
    assert details(reviewer) == []


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=hunter psql",
        "export AWS_SECRET_ACCESS_KEY='hunter'",
        "deploy --token hunter",
        "OPENAI_KEY=hunter DB_PWD=hunter ls",
        "aws configure set aws_secret_access_key hunter",
        "docker login -phunter",
        'deploy --db-password="hunter"',
        "terraform destroy -var db_password=hunter",
        "mysql -u root -phunter shop",
        "docker login -u me -p hunter",
        "curl -u me:hunter https://example.com",
        "curl -H 'Authorization: token hunter'",
        "psql postgres://me:hunter@db/shop",
        "curl \\\n  -u me:hunter x && mysql \\\n  -u root \\\n  -phunter",
        "DB_PASSWORD_PROD=hunter SECRET_KEY_BASE=hunter MYSQL_PWD=hunter REDISCLI_AUTH=hunter ls",
        """curl -d '{"password": "hunter"}' -H 'Cookie: hunter' -H 'X-Auth-Key: hunter' x""",
        "vault login hunter; echo hunter | docker login --password-stdin",
        "gh secret set X --body hunter; sqlcmd -P hunter; openssl rsa -passin pass:hunter",
        "psql -c \"ALTER USER a WITH PASSWORD 'hunter'\"",
        "pulumi config set --secret dbPassword hunter",
    ],
)
def test_a_credential_in_a_command_is_masked(command):
    assert masked_command(command) == command.replace("hunter", "••••••")


@pytest.mark.parametrize(
    "command",
    [
        "TOKEN=$(rm -rf /) ls",
        "docker login --password-stdin",
        "mkdir -p a",
        "gcloud x --secret prod-db",
        "a --token; rm x",
        'grep -rn "token=" src && pulumi destroy --stack "prod"',
        "echo 'password=' ; pulumi destroy ; echo 'x'",
        'rm "token=" -rf / "x"',
        "TOKEN_FILE=a deploy --password-file b --max-tokens 5",
    ],
)
def test_masking_hides_nothing_that_would_run(command):
    assert masked_command(command) == command


def test_a_password_of_several_words_is_masked_whole():
    assert masked_command('deploy --password "a b;c" && ls') == 'deploy --password "•••••" && ls'


def test_the_server_masks_too_and_the_audit_log_has_the_call_without_its_text(report, page, dump):
    report("terraform destroy --token hunter")
    assert "hunter" not in dump()
    assert "guard.denied" in page.text("/audit", about="guard")


def test_old_ones_are_dropped_unless_they_are_kept_for_ever(report, work, reviewer):
    report("old")
    Violation.objects.update(created_at=F("created_at") - timedelta(days=500))
    report("new")
    amend(retention={"violations": 0})
    work(jobs.VIOLATIONS)
    assert details(reviewer) == ["new", "old"]
    amend(retention={"violations": 30})
    work(jobs.VIOLATIONS)
    assert details(reviewer) == ["new"]


@pytest.mark.parametrize("what", [{"text": "quokka"}, {"everything": True}])
def test_erasure_reaches_a_call_under_every_rule_that_it_met(report, ask, guarded, admin, dump, faults, what):
    other = admin.rule("Ask before an apply", {}, guards=[GUARD])
    ask(report("terraform destroy -target=quokka", rules=[guarded, other], folder="quokka"))
    admin.post(f"cells/{other['id']}/erase", reason="A customer's name", **what)
    assert "quokka" not in dump()
    assert (len(details(admin)), faults()) == (2, [])


def test_an_erasure_elsewhere_names_the_rule_whose_violations_hold_the_text(report, guarded, admin):
    report("terraform destroy -target=quokka")
    note = admin.write("The quokka account is closed")
    erased = admin.post(f"cells/{note['id']}/erase", reason="A name", text="quokka")
    assert [url for url in erased["elsewhere"] if url.endswith(guarded["id"])]


def test_the_pages_count_them_and_the_book_sorts_by_them(rule, report, guarded, owner, page):
    report("<b>terraform</b>"), report(), owner.rules()
    listed = page.text("/violations", agent="owner")
    assert ("2 violations" in words(listed), "<b>terraform" in listed) == (True, False)
    assert "No violation matches" in page.text("/violations", project="blog")
    assert "Deliveries 0 Violations 2" in words(page.text(f"/cells/{guarded['id']}"))
    for sort, first, second in (("violations", guarded, rule), ("deliveries", rule, guarded)):
        book = page.text("/rules", sort=sort)
        assert book.index(first["id"]) < book.index(second["id"])


@pytest.mark.parametrize("path", ["/violations", "/report"])
@pytest.mark.parametrize(
    "period", [{"since": "0001-01-01"}, {"until": "9999-12-31"}, {"since": "2021-02-02", "until": "2021-01-01"}]
)
def test_a_bad_period_is_named(page, path, period):
    assert "This filter was left out" in page.text(path, **period)
