"""Beliefs' part in exporting and erasing an end user."""

from beliefs.models import Belief, BeliefVersion, ClaimIndex, Evidence, Rivalry, Workspace
from beliefs.transfer import Beliefs
from governance import history
from governance.models import EndUser
from memory.end_users.erasure import Deleted, EndUserData


def _delete(end_user: EndUser) -> Deleted:
    ids = list(Belief.objects.filter(end_user=end_user).values_list("pk", flat=True))
    versions, evidence = BeliefVersion.objects.filter(belief__in=ids), Evidence.objects.filter(belief__in=ids)
    subjects = [*ids, *evidence.values_list("pk", flat=True)]
    payloads = [pk for rows in (versions, evidence) for pk in rows.values_list("payload", flat=True)]
    history.delete(
        Workspace.objects.filter(end_user=end_user),
        Rivalry.objects.filter(newer__in=ids),
        ClaimIndex.objects.filter(belief__in=ids),
        versions,
        evidence,
        Belief.objects.filter(pk__in=ids),
    )
    return Deleted(len(ids), subjects, payloads)


BELIEFS = EndUserData(Belief.objects.all(), Beliefs().records, _delete)
