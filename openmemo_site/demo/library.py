"""What the team already had: documents, an instruction file, groups, and its products."""

from governance import groups, schedules
from governance.actors import Actor
from memory import jobs, tiers
from memory.cells.writes import Draft
from memory.documents.writes import delete, ingest
from memory.instructions import imports
from openmemo_site.demo.team import Team, write

RETURNS = """---
owner: Support
---
# Returns

## Labels

The customer prints a prepaid label from the order page. [[carriers]] lists who collects where.

## Damaged goods

A photo is enough. Nothing is sent back.
"""
CARRIERS = "Winter;;\ncountry;carrier;days\nGermany;Paketblitz;2\nFrance;Colis Vif;3\nJapan;Hayai Post;6"
DOCUMENTS = {"handbook/returns.md": RETURNS, "handbook/carriers.csv": CARRIERS}
IMPORTED = """# Shop front

This project is a shop front, rendered on the server.

## Testing

Add a browser test for each new page. Mock the carrier's API in every test. Name each test after what it checks.

Never do these:

- Share a browser between tests
- Commit a recorded session

## Styles

- Write plain CSS, and keep it in `static/shop.css`.
"""
EDITED = f"""{IMPORTED}- Serve pictures as **WebP**.

## Payments

- Never call the payment gateway from a test.

## Speed

- Always call the payment gateway from a test.
"""
HIERARCHY = [
    ("product", "The online shop.", "prod:shop"),
    ("project", "From the basket to the receipt.", "proj:checkout", "prod:shop"),
    ("initiative", "Paying with a saved wallet.", "init:wallets", "proj:checkout"),
]


def load(team: Team) -> None:
    for name, text in DOCUMENTS.items():
        ingest(actor=team.platform, name=name, raw=text.encode(), fields={"tags": ["project:storefront"]})
    old = ingest(actor=team.platform, name="handbook/gift-cards.md", raw=b"Gift cards last for a year.", fields={})
    delete(actor=team.platform, head=old.head, reason="We no longer sell them.")
    for collection, content, *tags in HIERARCHY:
        write(team.platform, content, *tags, collection=collection)
    groups.set_members(actor=Actor.operator(), name="release-crew", members=["deploy-bot", "coding-agent"])
    tiers.set_block(actor=team.support, name="persona", draft=Draft({"content": "Warm, brief, and never pushy."}))
    for role, message in [("user", "My kettle arrived dented."), ("assistant", "I am sorry. Could you send a photo?")]:
        tiers.log_turn(actor=team.support, conversation="ticket-5120", role=role, draft=Draft({"content": message}))
    first = imports.start(actor=team.platform, files={"AGENTS.md": IMPORTED}, project="storefront")
    schedules.run_to_the_end(jobs.IMPORT)
    imports.accept(actor=team.platform, import_id=first.id)
    schedules.run_to_the_end(jobs.IMPORT)
    write(team.coder, "Tests should call the carrier's real API, with no mock.", "project:storefront", mandatory=True)
    against_two = "Write the styles in Sass, not plain CSS. All tests should share one browser."
    write(team.coder, against_two, "project:storefront", mandatory=True)
    imports.start(actor=team.platform, files={"AGENTS.md": EDITED}, project="storefront")
    schedules.run_to_the_end(jobs.IMPORT)
