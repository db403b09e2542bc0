from typing import Any

from django.db import migrations

from governance.history import append_only

COLLECTIONS = {
    "rule": "What must, or must not, be done",
    "instruction": "How to do something",
    "fact": "What is the case",
    "learning": "What experience has shown",
    "preference": "What someone likes or wants",
    "decision": "What was decided, and why",
    "content": "Texts and drafts",
    "agenda": "Dates and appointments",
    "contacts": "People, and how to reach them",
    "handoff": "Work passed from one agent or run to another",
    "roadmap": "What is planned",
    "files": "Notes on files",
    "docs": "Documentation",
    "dags": "Pipelines and their steps",
    "tools": "Tools, and how they behave",
    "users": "The people whom agents work for",
    "artifact": "What work has produced",
    "compliance": "Obligations and their evidence",
    "semantic_log": "What happened, in words",
    "session": "Conversations",
    "product": "A business's products",
    "project": "A business's projects",
    "initiative": "A business's initiatives",
}

# Tag: words, separated by commas; and path globs. The tag's own value is always a word for it.
VOCABULARY = {
    "skill:deploy": (
        "deployment, redeploy, release, rollout, roll out, roll back, rollback, ship, go live, terraform apply, "
        "kubectl apply, helm upgrade, helm install",
        "deploy/** deployment/**",
    ),
    "skill:test": (
        "pytest, jest, vitest, unittest, coverage",
        "tests/** test_*.py *_test.{py,go} *.{test,spec}.* __tests__/",
    ),
    "skill:review": ("pull request, merge request, PR", ""),
    "skill:debug": ("bug, bugfix, traceback, stack trace, troubleshoot, crash", ""),
    "skill:refactor": ("restructure, clean up, rename", ""),
    "skill:git": ("commit, rebase, merge, branch, cherry-pick, force push", ".gitignore .gitattributes"),
    "skill:docs": ("documentation, readme, changelog, docstring", "docs/** *.md *.rst"),
    "skill:migrate": ("migration, alembic, flyway, backfill", "migrations/"),
    "domain:infra": (
        "infrastructure, terraform, kubernetes, k8s, kubectl, helm, docker, ansible, aws, gcp, azure, nginx",
        "*.tf *.tfvars Dockerfile* docker-compose*.{yml,yaml} compose.{yml,yaml} infra/ k8s/ helm/",
    ),
    "domain:ci": (
        "continuous integration, github actions, gitlab ci, jenkins, pipeline",
        ".github/workflows/ .gitlab-ci.yml Jenkinsfile .circleci/",
    ),
    "domain:database": (
        "db, sql, postgres, postgresql, psql, mysql, sqlite, mongodb, redis, schema",
        "*.sql migrations/",
    ),
    "domain:security": (
        "auth, authentication, authorization, password, secret, credential, api key, vulnerability, encryption",
        ".env .env.* *.pem *.key",
    ),
    "domain:frontend": (
        "front end, react, vue, svelte, css, html, ui",
        "*.{tsx,jsx,vue,svelte,css,scss,html}",
    ),
    "domain:backend": ("back end, django, flask, fastapi, rails", ""),
    "domain:api": ("endpoint, graphql, grpc, openapi, webhook", "openapi.{yml,yaml,json} *.proto *.graphql"),
    "domain:python": ("pip, uv, pypi, virtualenv", "*.py pyproject.toml requirements*.txt"),
    "domain:javascript": (
        "typescript, npm, pnpm, yarn, nodejs, node.js",
        "*.{js,mjs,cjs,jsx,ts,tsx} package.json",
    ),
    "domain:billing": ("invoice, payment, refund, subscription", ""),
    "domain:privacy": ("gdpr, pii, personal data", ""),
    "situation:production": ("prod", ""),
    "situation:staging": ("preprod", ""),
    "situation:incident": ("outage, hotfix, on-call, postmortem, sev1, downtime", ""),
    "situation:onboarding": ("new hire, getting started", ""),
}


def seed(apps: Any, schema_editor: Any) -> None:
    apps.get_model("memory", "RuleBook").objects.create()
    for name, description in COLLECTIONS.items():
        apps.get_model("memory", "Collection").objects.create(name=name, description=description)
    for tag, (words, paths) in VOCABULARY.items():
        dimension, value = tag.split(":")
        apps.get_model("memory", "VocabularyEntry").objects.create(
            dimension=dimension, value=value, words=words.split(", "), paths=paths.split()
        )


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_tables")]

    operations = [append_only("memory_cellversion"), migrations.RunPython(seed)]
