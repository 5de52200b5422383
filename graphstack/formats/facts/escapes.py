"""Reversible spellings of names that the jars would mangle, merge or reserve.

An ordinary name stays as it is. Any other gets the prefix `gs_`, and each character but an ASCII
letter, digit or underscore becomes `_x`, its code in hexadecimal, and `_`: "New York" is written
gs_New_x20_York. An id that two worlds in one folder both have also carries its world: gs1_alice.
"""

import re
import sys

import numpy as np

_ORDINARY = re.compile(r"(?!gs[0-9]*_)[a-z][A-Za-z0-9_]*")
_SMALL_INTEGER = re.compile(r"0|[1-9][0-9]{0,8}")  # larger ones become doubles, and may collide
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
_SPECIAL = re.compile(r"[^A-Za-z0-9_]|_(?=x[0-9A-F])")
_TARGET_SPECIAL = re.compile(rf"{_SPECIAL.pattern}|(?i:i(?=nvented))")
_PREFIX = re.compile(r"gs[0-9]*_")
_CODE = re.compile(r"_x([0-9A-F]{1,6})_")
_RESERVED_PATTERN = re.compile(
    r"(?i)recursive_|multiclass_|precompute|(?:set|incr)counter|readevalprint|.*invented"
    r"|isa(?:integer|float|double)$|(?:mult|multiply)listofnumbers|use(?:prolog|stdlogic)"
)

# What the jars' parser takes for an operator or a special value, in any letter case.
_KEYWORDS = frozenset(
    """and else equivalent exist exists false forall if implies inf infinity is logicaland
    logicalnot logicalor mod nan nil not or then thereexists true v""".split()  # noqa: SIM905
)
# Their built-in predicates, library predicates and directives.
_PREDICATES = _KEYWORDS | frozenset(
    """abs acos addlist addlistofnumbers alias all allcollector allnumbers alwaystrue append
    appendlists asin assert assertifnot assertifunknown atan atan2 atom atom_chars atom_concat
    atom_length atomic bagof bagofcollector bridger call ceiling compound conscell constrains
    contains containscallable convertdatetolong convertlisttostring copy_term cos cosh cost
    costfinal countproofs countproofscollector countuniquebindings countuniquebindingscollector
    createuniquestringconstant cutmarker datetomrstring datetostring datetoutcstring define
    determinate diff different differentwithtolerance discontiguous div double dynamic equal
    equalwithsmalltolerance equalwithtolerance evaluateall exp fail filter findall findallcollector
    first firstinlist float floor foreachin greaterthan greaterthanorequal
    greaterorequaldifference ground gt gte halt hypot implicit_call import importlibrary in0to1
    in0to10 in0to100 in0to1000 inbetweencc inbetweenco inbetweenoc inbetweenoo incrcounter inline
    integer intersection isa isa_constant isa_numericconstant isa_stringconstant isa_variable
    isainterval isnil isnotnil isvariant length lengthoflist lessthan lessthanorequal list
    listsequivalent log lt lte max member memberoflist min minus mode mult multifile multiplylist
    multiplylistofnumbers negativenumber nevertrue nomode nonvar nospy nospyall notequal notrace
    notunify nth nthinlist nthplus1 number okifunknown once operational plus position
    positioninlist positivenumber pow print prune pulloutntharg push pushintolist querypred random
    range regressionexample relevant remove removefromlist repeat rest restoflist retract
    retractall reverse reverselist round safelog sameas setof setofcollector setparam setparameter
    sign sin sinh smallerorequaldifference sometimestrue sort spy sqrt sqrtabs sqrtsafe tan tanh
    temporary threshold todegrees tokenizestring toradians trace unify unifyiffree union var wait
    waithere warnif weight wgt write""".split()  # noqa: SIM905
)


def escape_predicate(name: str) -> str:
    reserved = name.lower() in _PREDICATES or _RESERVED_PATTERN.match(name)
    if _ORDINARY.fullmatch(name) and not reserved:
        return name
    return f"gs_{_TARGET_SPECIAL.sub(_code, name)}"


def escape_type(name: str) -> str:
    ordinary = _ORDINARY.fullmatch(name) and name.lower() not in _KEYWORDS
    return name if ordinary else f"gs_{_SPECIAL.sub(_code, name)}"


def escape_constant(text: str, world: int | None = None) -> str:
    if world is not None:
        return f"gs{world}_{_SPECIAL.sub(_code, text)}"
    return text if _SMALL_INTEGER.fullmatch(text) else escape_type(text)


def spell_number(text: str) -> str:
    """The same number as the jars read it: they take 2e-03 for a subtraction."""
    if _DECIMAL.fullmatch(text):
        return text
    number = float(text)
    if number == 0 or 1e-9 < abs(number) < 1e9:
        return np.format_float_positional(number, trim="0")
    mantissa, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{mantissa}E{int(exponent)}"


def unescape(name: str) -> str:
    prefix = _PREFIX.match(name)
    return _CODE.sub(_character, name[prefix.end() :]) if prefix else name


def _code(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):X}_"


def _character(found: re.Match[str]) -> str:
    code = int(found[1], 16)
    return chr(code) if code <= sys.maxunicode else found[0]
