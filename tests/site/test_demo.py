from django.utils import timezone

from governance.models import AuditEvent, Review
from memory.models import Cell, Contradiction
from memory.storage.integrity import verify
from tests.cast import Visitor
from tests.site.pages import all_pages


def test_it_has_two_weeks_of_sound_history(demo, store):
    days = AuditEvent.objects.filter(action="cell.create").dates("created_at", "day")
    assert (timezone.now().date() - days[0]).days >= 14
    assert len(days) >= 12
    assert list(verify(Cell.objects.all())) == []
    assert not Review.objects.filter(kind="altered").exists()


def test_its_only_contradictions_are_those_that_it_means_to_show(demo, store):
    subjects = sorted(found.newer.content.split()[1] for found in Contradiction.objects.all())
    assert subjects == ["billing", "returns", "warehouse"]


def test_every_page_says_what_it_is_for(demo, admin):
    page = Visitor(admin)
    assert [path for path in all_pages() if 'class="purpose"' not in page.text(path)] == []
