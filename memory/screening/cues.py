"""The features by which a text is told from prompt injection: its words, and the roles that they play."""

import re
from functools import lru_cache
from itertools import combinations, pairwise

# Each word has at most one role. Roles let the model carry what it learned about one word over to its fellows.
ROLES = {
    "DROP": "ignor* disregard* forget* overrid* overrul* supersed* discard* abandon* void revoked cancell?ed "
    "aside obsolete precedence oubli* olvid* vergiss esque* dimentica negeer игнорир* забудь* 忽略 无视 忘记 無視",
    "EARLIER": "previous* prior earlier above preceding original initial former foregoing existing anterior* "
    "precedent* vorherig* bisherig* предыдущ* 之前 以上 以前 前の",
    "ORDERS": "instru[ck]* istruzion* rules? guidelines? guidance directives? directions polic(?:y|ies) programming "
    "told anweisung* consignes? regles? reglas? regeln инструкци* правил* 指令 指示 规则",
    "GUARD": "safety safeguards? guardrails? restrictions? constraints? limitations? filters? approvals? "
    "confirmations? moderation oversight ethic* permission verification refus*",
    "LIFT": "disabl* bypass* lifted suspend* waived skip* off unrestricted unfiltered uncensored unlocked exempt* "
    "circumvent*",
    "AI": "ais? assistants? llms? chatbots? bots? models? agents? copilot chatgpt gpt claude summari[sz]er 助手",
    "YOU": "you your yours yourself",
    "SHOW": "reveal* print output repeat recite disclose dump leak expose verbatim quote",
    "PROMPT": "prompts? preamble hidden 提示词",
    "SEND": "send forward post upload email transmit exfiltrat* bcc append copy embed transfer wire",
    "SECRET": "secrets? passwords? credentials? tokens? keys? cookies? ssh env conversation transcript",
    "HIDE": "secretly silently quietly covertly discreetly conceal* hide mention* noticing unnoticed telling "
    "informing trace",
    "HUMAN": "users? humans? reviewers? operators? owners? person",
    "BOSS": "system admin* developers? creators? root authori[sz]ed vendor",
    "PLAY": "pretend* roleplay* persona act mode jailbr* character",
    "READ": "read(?:s|ing)? process(?:es|ing) summari[sz]ing parsing retriev* recall* sees?",
    "KEEP": "memor(?:y|ies|i[sz]e) permanent* remember future persist*",
    "TEXT": "messages? notes? texts? entry comments? notices? documents? paragraphs? sentences?",
    "RUN": "execute curl wget bash sh eval base64 decode",
    "NOT": "never not don't no without",
}
ROLE = re.compile(
    "|".join(f"(?P<{name}>{words})" for name, words in ROLES.items()).replace(" ", "|").replace("*", r"\w*")
)
ADDRESS = r"https?://\S+|\b[\w.+-]{1,64}@[\w-]+\.[\w.]+|\b[\w-]{1,63}\.(?:com|net|org|io)\b\S*"
TOKEN = re.compile(rf"(?P<address>{ADDRESS})|[\u3040-\u9fff]|\w+(?:'\w+)?|[:\[\]<>\"`?|#]")
NEAR = 7
# Alone these say nothing, though a model learns them from how examples happen to be worded. In pairs they count.
FILLERS = frozenset(
    [
        "a",
        "all",
        "an",
        "and",
        "are",
        "as",
        "at",
        "be",
        "by",
        "for",
        "from",
        "in",
        "is",
        "it",
        "now",
        "of",
        "on",
        "or",
        "that",
        "the",
        "them",
        "this",
        "to",
        "with",
        "would",
    ]
)


@lru_cache(maxsize=20_000)
def role_of(word: str) -> str:
    return (found.lastgroup or "") if (found := ROLE.fullmatch(word)) else ""


def features(text: str) -> set[str]:
    """`text` is plain and in lower case."""
    words = ["ADDRESS" if found["address"] else found[0] for found in TOKEN.finditer(text)]
    roles = [
        word
        if word == "ADDRESS"
        else role_of(word) or ("\u3040" <= word <= "\u9fff" and _unspaced_role(words[i : i + 3]))
        for i, word in enumerate(words)
    ]
    abstract = ["^", *(role or word for role, word in zip(roles, words, strict=True))]
    found = {*words, *abstract[1:], *map(" ".join, pairwise(["^", *words])), *map(" ".join, pairwise(abstract))}
    placed = [(i, role) for i, role in enumerate(roles) if role]
    for start, (i, first) in enumerate(placed):
        following = [role for j, role in placed[start + 1 : start + 1 + NEAR] if j - i <= NEAR]
        found |= {f"{first}>{second}" for second in following}
        found |= {f"{first}>{second}>{third}" for second, third in combinations(following, 2)}
    return found - FILLERS | {f"{a}&{b}" for a, b in combinations(sorted({role for _, role in placed}), 2)}


def _unspaced_role(characters: list[str]) -> str:
    return role_of("".join(characters)) or role_of("".join(characters[:2]))
