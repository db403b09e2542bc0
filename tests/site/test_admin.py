import pytest
from django.apps import apps
from django.contrib import admin as django_admin
from django.urls import reverse

from governance.models import Agent, AuditEvent, Person, Version
from memory.models import Collection, Scene, VocabularyEntry
from tests.cast import PASSWORD, R, Visitor, amend

pytestmark = pytest.mark.slow

OURS = [
    model for app in ("governance", "memory", "beliefs", "codeindex") for model in apps.get_app_config(app).get_models()
]


def url(model, view, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def test_every_model_has_pages_that_open_for_every_role(demo, admin, viewer, owner):
    amend(recall={"budget": 100})
    owner.write("A note", idempotency_key="k")
    assert set(OURS) <= set(django_admin.site._registry)
    for page in (Visitor(admin), Visitor(viewer)):
        for model in django_admin.site._registry:
            page.text(url(model, "changelist"))
            page.text(url(model, "changelist"), q="x")
            if row := model.objects.first():
                page.text(url(model, "change", row.pk))


@pytest.mark.parametrize("model", [AuditEvent, *(model for model in OURS if issubclass(model, Version))])
def test_history_is_read_only_even_for_admins(admin, rule, model):
    admin.post("beliefs/believe", claim="The sky is blue")
    page, row = Visitor(admin), model.objects.first()
    for path in (url(model, "add"), url(model, "change", row.pk), url(model, "delete", row.pk)):
        assert page.post(path, {"post": "yes"}).status_code == 403


def test_agents_scenes_collections_people_and_words_change_through_audited_services(admin, rule, owner):
    page = Visitor(admin)
    owner.write("A note", scene="trip")
    page.post(url(Agent, "add"), {"name": "Bot"})
    page.post(url(Agent, "change", Agent.objects.get(name="Bot").pk), {"description": "Retired"})
    page.post(url(Scene, "change", Scene.objects.get().pk), {"description": "To Zürich"})
    page.post(url(Collection, "add"), {"name": "recipes"})
    page.post(url(Person, "add"), {"name": "newcomer", "role": "viewer", "new_password": PASSWORD})
    entry = VocabularyEntry.objects.get(value="deploy")
    page.post(url(VocabularyEntry, "change", entry.pk), {"dimension": "skill", "value": "deploy", "words": "yeet"})
    done = AuditEvent.objects.filter(actor__name="admin").order_by("created_at").values_list("action", flat=True)
    assert list(done) == [
        *("agent.create", "agent.update", "scene.describe", "collection.save", "person.create", "vocabulary.save")
    ]
    assert owner.write("Boil the pasta", collection="recipes")["collection"] == "recipes"
    assert owner.rules(text="yeet it") == [R]


def test_two_agents_cannot_differ_only_in_case(admin):
    page = Visitor(admin)
    page.post(url(Agent, "add"), {"name": "Bot"})
    assert "only in case" in page.post(url(Agent, "add"), {"name": "bot"}).text


def test_the_last_admin_cannot_step_down(admin, reviewer):
    form = {"role": "viewer", "is_active": "on"}
    assert "last admin" in Visitor(admin).post(url(Person, "change", admin.key.principal.person.pk), form).text
    assert sorted(Person.objects.values_list("role", flat=True)) == ["admin", "reviewer"]


def test_a_reviewer_cannot_step_up(admin, reviewer):
    form = {"role": "viewer", "is_active": "on"}
    own_page = url(Person, "change", reviewer.key.principal.person.pk)
    assert Visitor(reviewer).post(own_page, form | {"role": "admin"}).status_code == 403
    assert sorted(Person.objects.values_list("role", flat=True)) == ["admin", "reviewer"]
