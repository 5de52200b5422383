"""What the names of tables and columns suggest.

Names are compared without case or punctuation, so customerId, CUSTOMERID and customer_id agree.
"""

import re
from functools import lru_cache

from graphstack.data.dates import Role


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_REMEMBERED = 65_536  # names, since each is judged many times
_IDS = "uuid|guid|id|key|fk|pk"
_SERIALS = "number|index|code|num|idx|ref|nbr|no|nr"
_ENDS = "from|to|source|target|src|dst|start|end|left|right|first|second|[abijuv]"
_AFFIXES = re.compile(
    rf"(?:id|fk)?(?:{_ENDS})?|(?:{_ENDS})?\d*(?:{_IDS}|{_SERIALS})?\d*(?:{_ENDS})?"
)
_ID_ENDING = re.compile(rf"(?:{_IDS}|{_SERIALS})\d*$")
_PREFIXED_KEY = re.compile(r"[a-z]{1,3}_(\w{3,}(?:key|_sk|_id))")
_ORDINARY_WORD = re.compile(
    r"(?:paid|valid|grid|acid|liquid|solid|fluid|hybrid|covid|lipid|rapid|humid|morbid|madrid"
    r"|[rvl]oid|opioid|caid|^aid|^bid|^kid|^lid)$"
)
_COUNTING = re.compile(r"n|no|num|number|count|total|sum|avg|mean|max|min|has|is|per|days|years")
_IRREGULAR = {"people": "person", "children": "child", "vertices": "vertex", "staff": "employee"}

_TABLE_NOISE = _words("tbl dim fact df data dataset table raw stg info master list all")
_PLAIN_KEYS = _words("id key pk uuid guid")
_GENERIC = _PLAIN_KEYS | _words("name code no number num title label type value index")
_ROW_NUMBERS = _words("index idx row rowid rownum rownumber rowno level0 sno srno")
_SEQUENCES = _words("line seq sequence position item")
_SUPERIORS = _words(
    "parent manager boss supervisor mentor referrer referredby reportsto invitedby mother father "
    "spouse replyto advisor sponsor"
)
_ENDPOINTS = (
    ("source", "target"),
    ("src", "dst"),
    ("src", "dest"),
    ("from", "to"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("citing", "cited"),
    ("payer", "payee"),
    ("origin", "destination"),
    ("winner", "loser"),
    ("home", "away"),
    ("node", "node"),
)
_PARTIES = frozenset(word for pair in _ENDPOINTS for word in pair) | _words(
    "friend author owner buyer seller creator assignee reviewer user member person partner"
)
_KINDS = _words("user member person customer client employee student patient player people")
_PEOPLE = _KINDS | _words("staff account author profile contact worker agent individual actor")
_MEASURES = _words(
    "age amount count quantity qty total score points point price cost size rank position grid "
    "laps rating stars level grade year years month day days hour hours minutes seconds week "
    "duration length width height weight depth goals wins votes percent pct salary income "
    "balance value round"
)
_END_WORDS = frozenset(_ENDS.replace("[abijuv]", "a|b|i|j|u|v").split("|"))
_END_NAMES = frozenset(word for pair in _ENDPOINTS for word in pair)
_PEERS = _words(
    "friend follower followee neighbor neighbour coauthor colleague sibling spouse other peer"
)
_SIDES = (
    *_ENDPOINTS[:-1],
    *[("start", "end"), ("left", "right"), ("first", "second")],
    *map(tuple, ["ab", "ij", "uv", "01", "12"]),
)
_CODED = re.compile(
    r"(?:type|code|class|category|status|kind|zip|group|region|gender|sex|upc|sku|isbn)$"
)
_PHONE = re.compile(r"phone|(?:^|_)(?:fax|tel|mobile|msisdn)(?:$|_n)")
_DATED = re.compile(
    r"date|timestamp|(?:^|_)(?:dt|ts|dob|since|birthday)$|_(?:at|on|time)$"
    r"|^(?:time|when|day|born|joined|created|registered|enrolled|hired|opened|started|signup)$"
)
_PROSE = re.compile(r"note|comment|descr|text|remark|summary|abstract|message|^bio$|^body$")
_HEADING = _words("title subject headline review feedback caption question answer complaint")
_NAMES = re.compile(
    r"(?:^|_)(?:(?:user|first|last|full|sur|nick|given|family)?names?|authors?|contact|passenger)$"
)
_IDENTIFIER = re.compile(
    r"(?:^|_)(?:e?mail|address|addr|street|ur[il]|link|path|file|filename|agent|password|token"
    r"|hash|iban|signature)(?:_line)?(?:_\d+)?$"
)
_BIRTH = re.compile(r"birth|born|dob")
_AFTERWARDS = re.compile(
    r"(?:^|_)end|cancel|churn|clos|last|updat|modif|ship|deliver|disch|death|dod|expir|due|return"
    r"|resol|until|left|termin|delet|paid|complet|finish|next|exit|stop|_to$"
)
_OVERWRITTEN = re.compile(r"(?:^|_)(?:last|latest|recent|updat|modif|(?:loaded|etl|synced)(?:_|$))")
_PLANNED = re.compile(r"expir|due|next|until|renew|estimat|expect|promis|warrant|deadline|_to$")
_CUTOFF = re.compile(
    r"(?:^|_)(?:cut_?off|as_?of|snapshot|asked|label|predict|forecast|ref(?:erence)?_|decid|decis"
    r"|scor(?:ed|ing)|index_|anchor)"
)
_START = re.compile(
    r"(?:^|_)(?:join|sign_?up|signed_up|regist|enrol|hire|member|since|found|built|launch|releas"
    r"|publi|open|first|debut|acqui|onboard|subscri|establ|activat|instal)"
)
_EVENT = re.compile(
    r"^(?:date|time|date_?time|time_?stamp|day|at|on|dt|ts|when|month|year|period)$"
    r"|(?:^|_)(?:placed|order|purchas|sold|sale|issu|appl|admi|sent|book|visit|observ|occur|event"
    r"|transact|request|submit|assess)"
)
_CLOCK = re.compile(
    r"(?:day|week|period|date|time|time_?stamp|step|tick)(?:_(?:no|num|number|index))?"
)
_LABELS = re.compile(r"(?:^|_)(?:labels?|targets?|churn(?:ed)?|next|future|will)(?:$|_)")
_YEAR = _words("year yr season yearid")


@lru_cache(maxsize=_REMEMBERED)
def tokens(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


@lru_cache(maxsize=_REMEMBERED)
def squashed(name: str) -> str:
    return "".join(tokens(name)) or name


@lru_cache(maxsize=_REMEMBERED)
def stem(column: str) -> str:
    """The name without id, number or direction: `from_account_id` gives `account`."""
    words = [word for word in tokens(column) if not word.isdigit()]
    if len(words) > 1:
        words = [word for word in words if not re.fullmatch(f"{_IDS}|{_SERIALS}", word)]
    elif words and is_id(column):
        words = [words[0].removesuffix("id")]
    kept = [word for word in words if not re.fullmatch(_ENDS, word)]
    return "_".join(kept or words) or column


@lru_cache(maxsize=_REMEMBERED)
def is_id(column: str) -> bool:
    """Surely an identifier: `id`, `store_id`, `storeid`, `id_store`."""
    words = [word for word in tokens(column) if not word.isdigit()]
    while len(words) > 2 and re.fullmatch(_ENDS, words[-1]):
        words.pop()
    if not words:
        return False
    glued = words[-1].endswith("id") and not _ORDINARY_WORD.search(words[-1])
    return glued or bool(re.fullmatch(_IDS, words[-1])) or words[0] in ("id", "fk")


@lru_cache(maxsize=_REMEMBERED)
def is_serial(column: str) -> bool:
    """An identifier, or a name that often is one: `ticket_no`, `sku`."""
    last = tokens(column)[-1:] or ("",)
    return is_id(column) or bool(re.fullmatch(f"{_SERIALS}|sku|isbn|mrn|ssn", last[0]))


def unprefixed(column: str) -> str | None:
    """A key less its table's initials, so that `o_custkey` and `c_custkey` agree."""
    found = _PREFIXED_KEY.fullmatch(column.casefold())
    return found[1] if found else None


def ends_with(column: str, key: str) -> bool:
    """Whether it is a key's name with a role before it, as `manager_emp_no` is."""
    if tokens(column)[-len(tokens(key)) :] == tokens(key):
        return True
    return len(squashed(key)) > 5 and squashed(column).endswith(squashed(key))


def is_measure(column: str) -> bool:
    """Its name says that it holds an amount, and so points at nothing."""
    words = tokens(column)
    is_counted = len(words) > 1 and bool(_COUNTING.fullmatch(words[0]))
    return not is_serial(column) and (is_counted or not _MEASURES.isdisjoint(words))


def is_kind(column: str) -> bool:
    """Names a kind of person, as `user_id` does, where `owner_id` names a part that one plays."""
    return stem(column) in _KINDS


def holds_people(table: str) -> bool:
    return any(form in _PEOPLE for form, _ in singulars(table))


def is_side(column: str) -> bool:
    """Names a team, or else what that team scored."""
    return stem(column) in ("home", "away")


def holds_sides(table: str) -> bool:
    return any(form in ("team", "club") for form, _ in singulars(table))


def is_phone(column: str) -> bool:
    return bool(_PHONE.search("_".join(tokens(column))))


def could_be_end(column: str) -> bool:
    """A quick test before `are_endpoints`."""
    return stem(column) in _END_NAMES or is_id(column) or not _END_WORDS.isdisjoint(tokens(column))


def is_plain_key(column: str) -> bool:
    return squashed(column) in _PLAIN_KEYS


@lru_cache(maxsize=_REMEMBERED)
def is_generic(column: str) -> bool:
    """Two tables may both have a column of this name without being related."""
    return squashed(column) in _GENERIC or is_row_number(column)


def is_row_number(column: str) -> bool:
    return squashed(column) in _ROW_NUMBERS or tokens(column)[:1] == ("unnamed",) or column == "#"


def is_sequence(column: str) -> bool:
    return stem(column) in _SEQUENCES


def is_superior(column: str) -> bool:
    """Names another row of the same table, as `manager_id` does."""
    return _ID_ENDING.sub("", squashed(column)) in _SUPERIORS


def is_party(column: str) -> bool:
    """Names a part that an entity plays, as `sender` and `approved_by` do."""
    return stem(column) in _PARTIES or stem(column).endswith("_by") or is_superior(column)


def is_peer(column: str) -> bool:
    """Names another entity of the same kind, even in a table called `friends`."""
    return stem(column) in _PEERS


def are_reversed(first: str, second: str) -> bool:
    """The end of an edge and then its start: `target` and `source`, or `user2` and `user1`."""
    ours, theirs = set(tokens(first)), set(tokens(second))
    return any(end in ours - theirs and start in theirs - ours for start, end in _SIDES)


def are_endpoints(first: str, second: str) -> bool:
    """The two ends of an edge: `source` and `target`, or `user_a` and `user_b`."""
    stems = (stem(first), stem(second))
    directed = all(re.fullmatch(_ENDS, w) for w in set(tokens(first)) ^ set(tokens(second)))
    return stems in _ENDPOINTS or stems[::-1] in _ENDPOINTS or (directed and len(set(stems)) == 1)


def names_table(column: str, table: str) -> int:
    """How surely a column is named after a table: 3 for `team_id` and `team_b`, 2 for `home_team`
    or for `item_id` of `order_items`, and 0 for `team_size` and `num_teams`."""
    name = squashed(column)
    best = 0
    for form, is_whole in singulars(table):
        before, found, after = name.rpartition(form)
        if not found or not _AFFIXES.fullmatch(after):
            continue
        if _AFFIXES.fullmatch(before) and (len(before) != 1 or before in tokens(column)):
            best = max(best, 3 if is_whole else 2)
        elif is_whole and not any(map(_COUNTING.fullmatch, tokens(column))):
            best = max(best, 2 if form in tokens(column) or is_id(column) else 0)
    return best


def is_own_id(column: str, table: str) -> bool:
    """`id` in any table, or `customer_no` in `customers`."""
    if is_plain_key(column):
        return True
    name = squashed(column)
    bare = re.sub(rf"(?:{_IDS}|{_SERIALS})$|^id", "", name)
    return bare != name and bare in [form for form, _ in singulars(table)] + [squashed(table)]


def is_coded(column: str) -> bool:
    """Its integers would be codes, not amounts."""
    return bool(_CODED.search(squashed(column))) or is_id(column)


def is_dated(column: str) -> bool:
    return bool(_DATED.search("_".join(tokens(column))))


def is_prose(column: str) -> bool:
    return bool(_PROSE.search(squashed(column)))


def is_heading(column: str) -> bool:
    """It holds free text if its values seldom recur, though they be short."""
    return any(word.removesuffix("s") in _HEADING for word in tokens(column))


def is_name(column: str) -> bool:
    return bool(_NAMES.search("_".join(tokens(column))))


def is_identifier(column: str) -> bool:
    """Its text says who or where, and not what."""
    return (
        is_name(column) or is_serial(column) or bool(_IDENTIFIER.search("_".join(tokens(column))))
    )


def is_birth(column: str) -> bool:
    return bool(_BIRTH.search(squashed(column)))


def is_afterwards(column: str) -> bool:
    """A date of something that befell a row after it came to be."""
    return bool(_AFTERWARDS.search("_".join(tokens(column))))


def is_overwritten(column: str) -> bool:
    """A date that each new occasion replaces, as `last_login` is."""
    return bool(_OVERWRITTEN.search("_".join(tokens(column))))


def is_planned(column: str) -> bool:
    """A date that is set ahead of its time, as `due_date` is."""
    return bool(_PLANNED.search("_".join(tokens(column))))


def is_fixed(column: str) -> bool:
    """A date that is written once, when it comes."""
    return not (is_overwritten(column) or is_planned(column))


def is_period(column: str) -> bool:
    """It may number a stretch of time, and so be part of a key."""
    return not {"year", "month", "week", "day", "hour", "round", "season"}.isdisjoint(
        tokens(column)
    )


def is_clock(column: str) -> bool:
    """Its numbers may count time from some start, as those of `day` or `week_no` do."""
    return bool(_CLOCK.fullmatch("_".join(tokens(column))))


def holds_labels(table: str, column: str) -> bool:
    """Whether a value beside a date may be about the time that followed that date."""
    return bool(_LABELS.search("_".join(tokens(table))) or _LABELS.search("_".join(tokens(column))))


def is_year(column: str) -> bool:
    return squashed(column) in _YEAR


def date_role(column: str, table: str, *, has_parent: bool) -> Role:
    """What kind of moment a column names, given that it dates the rows of this table."""
    name = "_".join(tokens(column))
    if is_birth(column):
        return "birth"
    if _START.search(name) or (not has_parent and re.search("creat|start", name)):
        return "start"
    if _CUTOFF.search(name):
        return "cutoff"
    forms = [form for form, _ in singulars(table)]
    named_after = squashed(column) in [form + end for form in forms for end in ("date", "time")]
    return "event" if named_after or _EVENT.search(name) else "plain"


@lru_cache(maxsize=_REMEMBERED)
def singulars(table: str) -> tuple[tuple[str, bool], ...]:
    """What one row may be called, and whether that takes the whole name or only its last word."""
    words = [word for word in tokens(table) if word not in _TABLE_NOISE] or [squashed(table)]
    last = words[-1]
    endings = [("ies", "y"), ("ses", "sis"), ("es", ""), ("s", ""), ("men", "man")]
    forms = [last[: -len(end)] + new for end, new in endings if last.endswith(end)]
    forms = [form for form in forms if len(form) > 1]
    if not forms or last.endswith(("ss", "us", "is")):
        forms.append(last)
    forms += [_IRREGULAR[last]] if last in _IRREGULAR else []
    whole = [("".join(words[:-1]) + form, True) for form in forms]
    return (*whole, *((form, False) for form in forms if len(words) > 1))
