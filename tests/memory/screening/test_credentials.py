from uuid import NAMESPACE_DNS, uuid5

import pytest
from django.contrib import admin
from django.urls import reverse

from governance.secret_detection import MASK, credentials_in, masked, masked_json, unmasked, unmasked_json
from tests.cast import OPPOSITE, Visitor
from tests.memory.views.test_cell_pages import filled

BODY = "q7Zx" + "Lm29Rt5Vb8Nc" * 3  # Made up, and put together here so that no scanner takes it for a leak.
SECRETS = [
    f"Use ghp_{BODY} for the mirror",
    f"OPENAI_API_KEY=sk-proj-{BODY}",
    "The key is " + "AKIA" + "Q7ZXLM29RT5VB8NC",
    f"postgresql://app:{BODY[:9]}@db-01/orders",
    "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f'{{"password": "{BODY[:12]}"}}',
    f"curl -H 'Authorization: Bearer {BODY}'",
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_masked_and_can_be_put_back(text):
    hidden = masked(text)
    assert len(hidden) == len(text)
    assert "q7zx" not in hidden.lower()
    assert unmasked(f"Note: {hidden}", text) == f"Note: {text}"


@pytest.mark.parametrize(
    "number",
    [
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "378282246310005",
        "4111.1111.1111.1111",
        "4111 - 1111 - 1111 - 1111",
        "de89 3704 0044 0532 0130 00",
        "DE89-3704-0044-0532-0130-00",
        "DE89 3704 0044 0532 0130 00",
        "BE68 5390 0754 7034",
        "GB82WEST12345698765432",
    ],
)
def test_a_card_or_an_iban_is_masked(number):
    assert masked(f"Pay with {number} BIC next.") == f"Pay with {MASK * len(number)} BIC next."


@pytest.mark.parametrize("lead", ["Her bank account number is", "Sort code 20-45-77, acc no"])
def test_an_account_that_is_named_is_quarantined(owner, lead):
    assert owner.write(f"{lead} 48213377.")["outcome"] == "quarantined"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://USER:PASSWORD@HOST/NAME",
        "https://user:${TOKEN}@example.com and http://localhost:8080/a@b",
        "token = settings.API_TOKEN",
        "Order 4111111111111112 shipped at 1735689600000, tracking 1Z4111111111111111",
        "The IMEI is 490154203237518, and the tracking number 4000123456789017",
        "The card ends in 1111, and the account number 48213377 is on the Pro plan",
        "Ticket DE88 3704 0044 0532 0130 00 and the ratio 0.4111111111111111",
        "api_key: os.environ['KEY2']",
        "The password is rotated every 90 days",
        "The secret is GITHUB_TOKEN_2, kept in Vault",
        "Use sk-learn-for-the-baseline-models",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "Files that start with -----BEGIN PRIVATE KEY----- must never be committed to any repository",
    ],
)
def test_talk_of_secrets_is_no_secret(text):
    assert list(credentials_in(text)) == []


def test_no_uuid_or_hash_is_taken_for_an_account():
    ids = [uuid5(NAMESPACE_DNS, str(number)) for number in range(5000)]
    assert [id for id in ids if masked(text := f"See {id} now, or {id.hex.upper()} too") != text] == []


def test_no_screen_shows_a_credential(owner, reviewer, viewer, rule, page, work):
    secret = f"ghp_{BODY}"
    new = owner.write(
        f"The mirror token is {secret}", metadata={"url": f"https://ci:{BODY}@example.com"}, reason=secret
    )
    edit = owner.edit(owner.write("The mirror has a token"), content=f"The mirror has the token {secret}")
    released = owner.rule(f"{OPPOSITE} with {secret}")
    assert [reply["outcome"] for reply in (new, edit, released)] == ["quarantined"] * 3
    reviewer.decide(released, "release")
    reviewer.decide(edit, "release")
    paths = [
        "/reviews",
        "/reviews?status=closed",
        "/cells?status=all",
        "/audit",
        "/recall?query=mirror",
        "/recall?query=mirror&view=story",
        "/undo?agent=owner",
    ]
    paths += [f"/reviews/{review['id']}" for review in reviewer.get("reviews")["results"]]
    paths += [f"/cells/{cell['id']}{part}" for cell in (new, edit, released) for part in ("", "/edit")]
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        paths.append(reverse(f"{name}_changelist"))
        if model.__name__ in ("Cell", "CellVersion", "Payload"):
            paths += [reverse(f"{name}_change", args=[row.pk]) for row in model.objects.all()]
    for visitor in (page, Visitor(viewer)):
        assert [path for path in paths if BODY[:8] in visitor.get(path).text] == []
    assert f"ghp_</span><mark>{MASK * len(BODY)}</mark>" in page.text(f"/reviews/{new['review_id']}")


def test_editing_around_a_mask_keeps_the_secret_and_removing_it_removes_it(owner, reviewer, page):
    cell = owner.write(f"The token is ghp_{BODY}")
    path = f"/cells/{cell['id']}/edit"
    form = filled(page, path)
    page.post(path, form | {"content": form["content"] + " for now"})
    assert reviewer.read(cell)["content"] == f"The token is ghp_{BODY} for now"
    page.post(path, filled(page, path) | {"content": "The token is in the vault"})
    reviewer.decide(cell, "release")
    assert owner.listed() == ["The token is in the vault"]


def test_metadata_is_masked_value_by_value():
    given = {"log": f"export\nghp_{BODY}", "env": f'password="{BODY[:11]}"', "password": [BODY[:11], 7]}
    assert BODY[:8] not in str(masked_json(given))
    assert unmasked_json(masked_json(given) | {"new": 1}, given) == given | {"new": 1}
