from governance.models.actors import Agent, Group, Person, Principal, Role
from governance.models.audit import AuditEvent
from governance.models.constitution import ConstitutionVersion
from governance.models.end_users import EndUser
from governance.models.history import Erasure, Payload, Version
from governance.models.jobs import Job, Run, Tally
from governance.models.keys import Key, KeyUsage, RefusedKey, ReservedName, SignInAttempt
from governance.models.notices import Notice, Webhook
from governance.models.projects import Project
from governance.models.reviews import Review
from governance.models.sharing import Shareable, Visibility
from governance.models.writes import WriteRecord

__all__ = [
    "Agent",
    "AuditEvent",
    "ConstitutionVersion",
    "EndUser",
    "Erasure",
    "Group",
    "Job",
    "Key",
    "KeyUsage",
    "Notice",
    "Payload",
    "Person",
    "Principal",
    "Project",
    "RefusedKey",
    "ReservedName",
    "Review",
    "Role",
    "Run",
    "Shareable",
    "SignInAttempt",
    "Tally",
    "Version",
    "Visibility",
    "Webhook",
    "WriteRecord",
]
