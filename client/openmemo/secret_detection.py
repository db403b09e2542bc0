"""Finding secrets in text, card and bank account numbers among them, and masking them."""

import math
import re
from collections import Counter
from collections.abc import Iterator

MASK = "•"
# Each has the secret in its one group. These formats speak for themselves.
FORMATS = {
    "A private key.": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----\s*(?=\S{16}|Proc-Type)((?:[\w+/=\s\\:,]|-(?!--)){16,})"
    ),
    "An API key.": (
        r"(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-|AIza|ya29\.|hf_|npm_"
        r"|pypi-|dop_v1_|shpat_|SG\.|om_)(?=[\w.-]{0,60}?(?:[0-9]|[a-z][A-Z]))([\w.-]{19,}\w)"
    ),
    "An AWS key.": r"\bA[KS]IA([0-9A-Z]{16})\b",
    "A signed token.": r"(?<![\w-])eyJ([\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})",
    "A webhook's secret address.": r"hooks\.slack\.com/services/([A-Z0-9]+/[A-Z0-9]+/\w{20,})",
}
IN_URL = r"://[^\s:/@]{0,200}:([^\s/]{1,200})@[\w\[]"
NAMED = (
    r"(?i)(?:api[ _-]?key|access[ _-]?key|secret(?:[ _-]?key)?|token|passw(?:or)?d|passphrase|pwd)[\"']?"
    r"(?:\s{0,3}[:=]\s{0,3}| is )[\"'`]?([^\s\"'`,;&]{7,200}[^\s\"'`,;&.)])"
)
IN_HEADER = r"\b(?:Bearer|Authorization: Basic) ([\w.+/=-]{19,}[\w=])"
PATTERNS = [(reason, re.compile(pattern)) for reason, pattern in FORMATS.items()]
GUESSES = [("A secret, by its name.", re.compile(pattern)) for pattern in (NAMED, IN_HEADER)]
URL = re.compile(IN_URL)
PLACEHOLDER = re.compile(
    r"^[$<{%\[]|^(?:pass(?:word|wd)?|pwd?|secret|token)$|your|redacted|xxxx|\*\*\*|\.\.\.|…|•", re.IGNORECASE
)
NOT_A_VALUE = re.compile(
    r"^[A-Z0-9]+(?:_[A-Z0-9]+)+$|^[~.]?/|://|\w[(\[]|^[a-z_]+(?:\.[a-z_]+)+$|^\d[\w-]{0,11}$", re.ASCII
)
# Sixteen digits in fours, or American Express's fifteen. No other length, since every phone's IMEI would pass.
CARD = (
    r"(?<![0-9_/=])(?<!\d[.,-])(?<!\d[A-Za-z])"
    r"((?=4|5[1-5]|2[2-7]|35|6[0245])\d{4}([ .-]{0,3})\d{4}\2\d{4}\2\d{4}|3[47]\d\d([ .-]{0,3})\d{6}\3\d{5})"
    r"(?![\w/]|[.,-]\d)"
)
NO_CARD = r"(?i)(?:order|tracking|invoice|ticket|serial|parcel|\bid)(?: (?:number|no|id))?(?: is)?\W*$"
IBAN = r"(?i)(?<![\w-])(?![0-9A-F]{32})[A-Z]{2}\d\d([ -]?)[A-Z0-9]{4}(?:\1[A-Z0-9]{4}){1,6}(?:\1[A-Z0-9]{1,3})?(?!\w)"
ACCOUNT = r"(?i)\b(?:account|acct?|a/c)\.?(?: ?(?:number|no\.?|#))?(?: is)?\W{1,3}(\d(?:[ -]?\d){6,16})(?!\w)"
OF_A_BANK = r"(?i)\b(?:bank|checking|savings|routing|sort code|bsb|aba)\b"
NEARBY = 40  # Characters.
ENOUGH_DIGITS = re.compile(r"\d(?:[ .-]{0,3}\d){5}")


def credentials_in(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    for reason, pattern in PATTERNS:
        yield from (
            (found.span(1), reason)
            for found in pattern.finditer(text)
            if len(set(found[1].lower())) > 3 or found[1][0] not in "x0*"
        )
    yield from (
        (found.span(1), "A password in a URL.") for found in URL.finditer(text) if not PLACEHOLDER.search(found[1])
    )
    for reason, pattern in GUESSES:
        yield from ((found.span(1), reason) for found in pattern.finditer(text) if _looks_secret(found[1]))
    if ENOUGH_DIGITS.search(text):  # Their patterns are compiled only then, since a hook pays for each.
        yield from _accounts_in(text)


def _accounts_in(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Check digits tell cards and IBANs from most other long numbers. Any other account needs to be named."""
    for found in re.finditer(CARD, text, re.ASCII):
        digits = [int(digit) for digit in reversed(found[1]) if digit.isdigit()]
        is_valid = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits)) % 10 == 0
        if is_valid and not re.search(NO_CARD, text[max(found.start() - NEARBY, 0) : found.start()]):
            yield found.span(1), "A card number."
    for found in re.finditer(IBAN, text, re.ASCII):
        if iban := _iban_in(found[0]):
            yield (found.start(), found.start() + len(iban)), "A bank account number."
    for found in re.finditer(ACCOUNT, text):
        if re.search(OF_A_BANK, text[max(found.start() - NEARBY, 0) : found.end() + NEARBY]):
            yield found.span(1), "A bank account number."


def _iban_in(text: str) -> str:
    """The pattern takes in the short words that follow one."""
    while len(plain := re.sub("[ -]", "", text)) >= 15:
        is_valid = int("".join(str(int(part, 36)) for part in plain[4:] + plain[:4])) % 97 == 1
        if is_valid and sum(map(str.isdigit, plain)) > len(plain) / 2:
            return text
        text = text.rpartition(" ")[0]
    return ""


def _looks_secret(value: str) -> bool:
    """As against a word, or the name of where the secret is kept."""
    if PLACEHOLDER.search(value) or NOT_A_VALUE.search(value) or not re.search(r"[A-Za-z]", value):
        return False
    entropy = -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())
    return entropy > 2.5 and bool(re.search(r"[0-9]|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]", value))


def masked(text: str) -> str:
    """Mask the text's secrets. It keeps its length, so that places in it stay right."""
    for (start, end), _ in list(credentials_in(text)):
        text = text[:start] + MASK * (end - start) + text[end:]
    return text
