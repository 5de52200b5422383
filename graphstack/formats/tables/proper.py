"""Which words of some texts are names, as far as their capitals and their neighbours tell."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

_WORD = re.compile(r"\w+")
_MAYBE_CAPITAL = re.compile(r"\b[^\W\d_a-z]\w+")
_AFTER_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|Herrn?|Frau|Mme|Sra?)\.? (\w+)")
# German gives every noun a capital, but seldom gives a person an article.
_ARTICLE = re.compile(r"(?i)\b(?:de[mnrs]|die|das|[kms]?ein(?:e[mnrs]?)?|[iz]u?m|zur) $")
_OPENING = " \t\"'([*-\u2013\u2014\u2018\u201c\u201e\u00ab\u00bf\u00a1"
_BREAK = re.compile(r"[-:|\]\u2013\u2014] $")  # as in "Order 12 - Refund wanted"
_OF_A_PERSON = re.compile(
    r"['\u2019]s\b|[ \t\r]*(?:\n|$)| (?:and I|here|says|said|asks|asked|called|rang|phoned|"
    r"wrote|emailed|replied|told|wants|wanted|thinks|complained|spoke|visited|helped)\b"
)
_NEAR = 20  # characters on either side of a word that are looked at


def proper_names(texts: Sequence[str], people: Collection[str]) -> set[str]:
    """In lower case. Those, such as bill, that are more often written as plain words are none."""
    whole = "\n".join(texts)
    plain = Counter(_WORD.findall(whole))
    uses = Counter(use for text in texts for use in _capitalised(text))
    titled = Counter(word.lower() for word in _AFTER_TITLE.findall(whole) if not word.islower())
    found = set()
    for word in {*titled, *(word for word, _ in uses)}:
        as_word, first = plain[word] + uses[word, "noun"], uses[word, "first"]
        named, likely = uses[word, "name"] + titled[word], uses[word, "likely"]
        # Any word has a capital at the start of a sentence, so such uses say little.
        if named > as_word + first / 10 or named + likely > as_word + first:
            found.add(word)
    capitals = Counter(word.lower() for word in plain.elements() if not word.islower())
    return found | {word for word in capitals if word in people and capitals[word] > plain[word]}


def _capitalised(text: str) -> Iterator[tuple[str, str]]:
    """Each word with a capital first, and whether it is a name, likely one, a noun, or first."""
    found = [m for m in _MAYBE_CAPITAL.finditer(text) if m[0][0].isupper() and not m[0].isupper()]
    if not found or not any(word.islower() and len(word) > 3 for word in _WORD.findall(text)):
        return  # A Title Like This tells nothing
    for match in found:
        before, end = text[max(0, match.start() - _NEAR) : match.start()], match.end()
        last, after = before.rstrip(_OPENING)[-1:], text[end : end + _NEAR]
        begins_part = _BREAK.search(before) and after[:1] == " " and after[1:2].islower()
        if _ARTICLE.search(before):
            use = "noun"
        elif last not in ".!?\n\r" and not begins_part:
            use = "name"
        elif _OF_A_PERSON.match(after) or (after[:1] == " " and after[1:3].istitle()):
            use = "likely"
        else:
            use = "first"
        yield match[0].lower(), use
