"""The people and agents of the tests, who act through HTTP as real ones do."""

import html
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client
from django.utils.html import strip_tags

R = "Never run rm -rf in production"
OPPOSITE = "Always run rm -rf in production"
DEPLOY = {"skill": ["deploy"]}
PASSWORD = "a long test password"


class Caller:
    def __init__(self, secret, key=None):
        self.secret, self.key = secret, key

    @classmethod
    def agent(cls, name, **options):
        from governance import keys
        from governance.actors import Actor

        key, secret = keys.create_key(actor=Actor.operator(), agent_name=name, **options)
        return cls(secret, key)

    @classmethod
    def person(cls, name, role):
        from governance import people
        from governance.actors import Actor

        person = people.create_person(actor=Actor.operator(), name=name, role=role, password=PASSWORD)
        return cls.agent(None, person=person)

    def enrol(self, name):
        """An agent of this person's own."""
        from governance import enrolment

        key, secret = enrolment.enrol(enrolment.invite(actor=self.actor, agent_name=name))
        return Caller(secret, key)

    def name_owners(self, project, *names, expect=None):
        return self.call("PATCH", f"projects/{project}", {"owners": names}, None, expect)

    def grant(self, content, tags, until=None, **fields):
        """Write a rule that is held, and make it an exception."""
        held = self.rule(content, tags, reason="It is different there.", **fields)
        self.decide(held, "override", expires_at=until)
        return self.read(held)

    @property
    def actor(self):
        from governance import keys

        return keys.actor_for(self.key, None)

    def send(self, method, path, body=None, query=None):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        path = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        headers = {"Authorization": f"Bearer {self.secret}"}
        return Client().generic(method, path, data, "application/json", headers=headers, query_params=query)

    def call(self, method, path, body, query, expect):
        response = self.send(method, path, body, query)
        assert response.status_code in ([expect] if expect else [200, 201]), response.content
        return response.json()

    def get(self, path, /, expect=None, **query):
        return self.call("GET", path, None, query, expect)

    def post(self, path, /, expect=None, **body):
        return self.call("POST", path, body, None, expect)

    def write(self, content, expect=None, **fields):
        return self.post("cells", expect, content=content, **fields)

    def write_all(self, contents, **fields):
        cells = [({"content": item} if isinstance(item, str) else item) | fields for item in contents]
        batches = (self.post("cells/batch", cells=cells[i : i + 500]) for i in range(0, len(cells), 500))
        return [result for batch in batches for result in batch["results"]]

    def rule(self, content=R, tags=DEPLOY, **fields):
        return self.write(content, **{"mandatory": True, "collection": "rule", "tags": tags} | fields)

    def read(self, cell, expect=None):
        return self.get(f"cells/{cell['id']}", expect)

    def edit(self, cell, expect=None, **changes):
        return self.call("PATCH", f"cells/{cell['id']}", {"version": cell["version"]} | changes, None, expect)

    def delete(self, cell, expect=None, **query):
        return self.call("DELETE", f"cells/{cell['id']}", None, query, expect)

    def propose(self, cell, expect=None, reason="It is out of date.", **changes):
        return self.post(f"cells/{cell['id']}/proposals", expect, reason=reason, **changes)

    def revert(self, cell, to_version, expect=None, **options):
        version = self.read(cell)["version"]
        return self.post(f"cells/{cell['id']}/revert", expect, version=version, to_version=to_version, **options)

    def versions(self, cell):
        return self.get(f"cells/{cell['id']}/versions")["results"]

    def listed(self, **query):
        return contents(self.get("cells", **query)["results"])

    def recalled(self, query, **options):
        return contents(self.post("recall", query=query, **options)["results"])

    def rules(self, **context):
        return contents(self.post("context", **context or {"tags": DEPLOY})["rules"])

    def review(self, held, expect=None):
        return self.get(f"reviews/{held['review_id']}", expect)

    def open_reviews(self, **query):
        return self.get("reviews", status="open", **query)["results"]

    def decide(self, held, action, expect=None, token=None, **options):
        token = token or self.review(held)["token"]
        return self.post(f"reviews/{held['review_id']}/decide", expect, action=action, token=token, **options)


class Visitor(Client):
    """A signed-in browser, without JavaScript."""

    def __init__(self, caller, **options):
        super().__init__(headers={"Accept": "text/html"}, **options)
        self.force_login(caller.key.principal.person)

    def text(self, path, /, **query):
        response = self.get(path, query_params=query)
        assert response.status_code == 200, path
        return response.text

    def told(self, path, form=None, /, **fields):
        """Submit a form, which must redirect, and return the next page's messages as (level, text)."""
        response = self.post(path, (form or {}) | fields, follow=True)
        assert response.redirect_chain, notices(response.text)
        return [(message.level_tag, str(message)) for message in response.context["messages"]]

    def refused(self, path, form=None, /, **fields):
        """Submit a form, which must be refused, and return its page."""
        response = self.post(path, (form or {}) | fields)
        assert response.status_code in (409, 422), response.status_code
        return response.text

    def value(self, path, name, /, **query):
        """The value of a page's first field of this name."""
        return values(self.text(path, **query), name)[0]


def values(page, name):
    return [html.unescape(value) for value in re.findall(rf'name="{name}"\s+value="([^"]*)"', page)]


def notices(page):
    found = re.findall(r'<p class="(?:notice|problem)[^>]*>(.*?)</p>', page, re.DOTALL)
    return [words(notice) for notice in found]


def words(page):
    return " ".join(html.unescape(strip_tags(page)).split())


def contents(cells):
    return [cell["content"] for cell in cells]


def at_once(*calls):
    """Run the calls in threads that start together, each on a database connection of its own."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait()
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def amend(**parts):
    from governance import constitution
    from governance.actors import Actor

    constitution.amend(actor=Actor.operator(), changes=parts)


def refusals():
    from governance.models import AuditEvent

    refused = AuditEvent.objects.exclude(refusal="").order_by("created_at")
    return list(refused.values_list("actor__name", "action", "refusal"))
