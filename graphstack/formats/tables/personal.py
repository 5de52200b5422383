"""Which words of some texts name a person, where capitals do not tell: "spoke to maria okafor"."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from graphstack.data.spelling import composed, words
from graphstack.formats.tables import names

# Common given names and surnames. None is also an everyday word, as bill, mark and young are.
_COMMON = frozenset(
    words("""
    aaron abdul abdullah abigail adam adams aditya adrian agnieszka ahmad ahmed aisha akira alan
    albert alberto alejandro alex alexander alexandra ali alice alicia alison allen alvarez amanda
    amelia amina amir amit amy ana anderson andrea andreas andrew andrzej andy angela anil anita
    anjali ann anna anne anthony antonio arjun arthur ashley barbara becker benjamin bennett beth
    betty bianchi bob brandon brenda brian bruce bruno camila campbell carl carla carlos carmen
    carol caroline carolyn carter catherine chang charles charlie charlotte chen cheryl chloe choi
    chris christina christine christopher claire clara clark claudia cohen collins craig cruz
    cynthia daniel daniela danielle dave david davies davis deborah debra deepak denise dennis diana
    diane diaz diego dmitri donald donna dorothy douglas dubois dylan eduardo edward edwards elena
    elizabeth ellen emily emma eric erik ethan eva evans evelyn fatima felix fernandez fernando
    ferrari fiona fischer francesca francesco francisco fred gabriel gabriela garcia gary george
    gerald giovanni giulia giuseppe gloria gomez gonzalez greg gregory gupta hannah harold harris
    harry hassan helen henry hernandez hiroshi hoffmann huang hughes hugo hussain hussein ian
    ibrahim igor ingrid irina isaac isabel isabella ivan ivanov jackson jacob jacqueline jake james
    jamie jane janet janice jason javier jeff jeffrey jennifer jenny jeremy jerry jesse jessica jim
    joan joanna joao joe johann john johnson jon jonas jonathan jones jorge jose josé joseph josh
    joshua joyce juan judith judy julia julie justin karen karl kate katherine kathleen kathryn
    katie kaur keith kelly kenji kenneth kevin khalid khan kim kimberly kowalski kumar kyle larry
    lars laura lauren lawrence lee leila leo lewis liam linda lisa liu liz lopez louis louise luca
    lucas lucia lucy luis lukas luke manuel marco margaret maria maría marie marilyn mario marta
    martha martin martinez mary matteo matthew maya megan mehmet melissa meyer michael michelle
    miguel mike ming mitchell mohamed mohammad mohammed monica moore morgan morris muhammad muller
    müller murphy mustafa nadia nancy natalia natalie natasha nathan neha neil nelson nguyen
    nicholas nicole nina noah olga oliver olivia omar ortiz oscar pablo pamela paolo parker patel
    patricia patrick paul paula pedro pereira perez peter peterson petra philip phillips pierre
    piotr pooja priya rachel rafael rahul raj rajesh ralph ramirez ravi raymond rebecca reyes
    ricardo richard rivera robert roberto roberts robinson rodriguez roger rogers ronald rossi roy
    russell ruth ryan sam samantha samuel sanchez sandra sanjay santos sara sarah sato schmidt
    schneider scott sean sebastian sergei sergio shah sharma sharon shirley silva simon singh smith
    sofia sophia sophie stefan stephanie stephen steve steven stewart sunil susan suzuki sven tanaka
    taylor teresa thomas thompson tim timothy tina todd tom tony torres tracy tran tyler valentina
    vanessa victoria vikram vincent vladimir wagner walter wang watson wayne weber wendy william
    williams wilson wolfgang wong wright yang yuki yusuf zachary zainab zhang zhao zhou zoe
    """)
)
# What stands where a name might, and is none.
_NO_NAMES = frozenset(
    words("""
    about accounts admin advisor again agent agents all already also always and anybody anyone back
    bank been boss both but buyer bye caller cannot claims client clients colleague company courier
    cust customer customers dad did doctor does driver engineer ever everybody everyone family
    finance folks for friend from had has have he helpdesk her here him hr husband insurance is it
    just landlord later legal madam management manager me member mum needs never no nobody not now
    nurse on once one operator or owner parent partner patient people please police reception rep
    sales says security seller she sir somebody someone staff still student supervisor supplier
    support team tech technician tenant thanks that them then there they to today twice us user
    users vendor wants was we were when who wife will with yesterday you
    """)
)
_DETERMINERS = frozenset(words("a an the my your our their its any some each every no"))
_CUED = re.compile(
    r"\b(?:(?:mrs?|ms|dr|prof|herrn?|frau|mme|sra?)\.?|dear|hi|hello|name is|ask(?:ed)? for|"
    r"(?:spoke|spoken|speak|speaking|talked|talk|chatted) (?:to|with)|met with|(?:agent|attn):|"
    r"(?:assigned|escalated) to|(?:handled|served|helped) by) (\w+)"
    r"|\b(?:regards|sincerely|cheers|thanks|thank you)[,!.\s]+(?:-\s*)?(\w+)(?= \w+\0|[.!]?\0)"
    r"|\b(\w+) (?=(?:called|rang|phoned|wrote|emailed|replied|complained|said|asked)\b)"
)
_TOKEN = re.compile(r"\w+|[^\w ]")
_PERSONAL = re.compile(r"(?:user|first|last|full|sur|nick|given|family)name|author|contact|passeng")
_INFLECTED = ("ing", "ed", "ly")
# A word that texts use far more often than people bear it, as "will" or "good", is a plain word.
_BY_CHANCE, _TIMES_AS_OFTEN = 10, 20


class Named(NamedTuple):
    """The words in a dataset's columns of names, and the share of the people who bear each."""

    words: set[str]
    shares: dict[str, float]


def named_in(columns: Iterable[tuple[str, str, Sequence[str]]]) -> Named:
    """From each column of names: its table, its heading and its values."""
    found = Named(set(), {})
    for table, heading, values in columns:
        counts = Counter(words(composed(" ".join(values))))
        found.words.update(counts)
        is_personal = names.holds_people(table) or _PERSONAL.search(names.squashed(heading))
        if is_personal or 5 * sum(counts[word] for word in _COMMON) > len(values):
            for word, count in counts.items():
                found.shares[word] = max(found.shares.get(word, 0), count / len(values))
    return found


def personal_names(texts: Sequence[str], people: Named) -> set[str]:
    """In lower case: common names, those of the `people`, and words that mostly stand as names do.

    A word that often follows "a" or "the" is a noun, whoever bears it.
    """
    whole = "\0".join(texts) + "\0"
    pairs = Counter(pairwise(["", *_TOKEN.findall(whole)]))
    uses, nouns = Counter[str](), Counter[str]()
    for (before, word), count in pairs.items():
        uses[word.lower()] += count
        nouns[word.lower()] += count * (before.lower() in _DETERMINERS)

    def mostly(counts: Counter[str], share: float) -> set[str]:
        found = {word for word, count in counts.items() if count > share * uses[word]}
        return {word for word in found - _NO_NAMES if not word.endswith(_INFLECTED)}

    usual = _TIMES_AS_OFTEN * len(texts)
    found = {
        word for word, share in people.shares.items() if uses[word] < _BY_CHANCE + usual * share
    }
    found |= _COMMON | mostly(Counter(map("".join, _CUED.findall(whole.lower()))), 0.5)
    found = {word for word in found if 10 * nouns[word] < uses[word]}
    # The other half of a full name is written in the same way, and seldom stands alone.
    beside = Counter[str]()
    for (first, last), count in pairs.items():
        if first.islower() == last.islower() and first.lower() in found:
            beside[last.lower()] += count
    return found | mostly(beside, 0.8)
