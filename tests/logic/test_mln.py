"""Alchemy's syntax is read as people write it, written back, and never crashes the reader."""

import random

import pytest
from markov_cases import HEADER, SMOKERS, Enumeration, random_case

from graphstack.errors import GraphstackError
from graphstack.logic.formulas import Declared
from graphstack.logic.mln import read_program
from graphstack.logic.source import Source
from graphstack.translate.alchemy import formula_text, program_text


def read(text):
    return read_program(Source("a.mln", text))


def texts(text):
    return [formula_text(each) for each in read(text).formulas]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("!A(x) ^ B(x) v C(x) => D(x) <=> E(x)", "(!A(x) ^ B(x) v C(x) => D(x)) <=> E(x)"),
        ("EXIST y !A(x) v B(x,y)", "EXIST y (!A(x) v B(x, y))"),
        ("A(x) => exist y,z B(y,z) ^ C(x)", "A(x) => (EXIST y, z (B(y, z) ^ C(x)))"),
        ("FORALL x EXIST y B(x,y)", "EXIST y B(x, y)"),
        ("A(v) v v(v)v valid(v)", "A(v) v v(v) v valid(v)"),
        ("A(x) ^ // why\n  B(x) /* and\n so */ =>\n C(x)", "A(x) ^ B(x) => C(x)"),
        ("A(x)^B(x)\n  => C(x)\n  v D(x)", "A(x) ^ B(x) => C(x) v D(x)"),
        ("B(x,y) ^ x != y ^ x=/=y ^ !(x=y)", "B(x, y) ^ !(x = y) ^ !(x = y) ^ !(x = y)"),
        ("-1e-2 B(x,+n) ^ n>=-2.5 ^ n<=3", "B(x, +n) ^ n >= -2.5 ^ n <= 3"),
        (
            '1 B(x, "a \\"b\\" // (c") v `odd name`(x, Level_5)',
            'B(x, "a \\"b\\" // (c") v `odd name`(x, Level_5)',
        ),
    ],
)
def test_a_formula_means_what_it_does_in_alchemy(given, meant):
    assert texts(given) == texts(f"1 {meant}") == [meant]


def test_declarations_weights_and_stars():
    program = read(HEADER + "P(x)\n2 !P(A)\n*P(x) v Q(x, x).\n")
    assert program.domains == {"thing": ["A", "B"], "level": ["1", "2", "3"]}
    assert (program.predicates["L"], program.closed) == (Declared(("thing", "level"), (1,)), {"E"})
    assert [
        (formula_text(each), each.weight, each.hard, each.where[-2:]) for each in program.formulas
    ] == [
        ("P(x)", None, False, " 7"),
        ("!P(A)", 2, False, " 8"),
        ("P(x) v Q(x, x)", None, True, " 9"),
        ("!P(x) v Q(x, x)", None, True, " 9"),
    ]


def test_what_is_written_is_read_as_it_was():
    for seed in range(12):
        text, stated = random_case(seed)
        program = read(text)
        again = read(program_text(program))
        assert program_text(again) == program_text(program)
        assert (
            Enumeration(text, stated).counts == Enumeration(program_text(again), stated).counts
        ).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 A(x) => B(x).", "weight or, if it is hard, a period"),
        ("1 A(x) => B(x) => C(x)", "brackets"),
        ("1 A(x) & B(x)", "connectives are"),
        ("1 A(x) ^ (B(x)", "stops short"),
        ("1 A(f(x))", "Functions"),
        ("person motherOf(person)", "functions"),
        ("1e999 A(x)", "a weight may be up to"),
        ("1 EXIST y A(x)", "does not follow"),
        ("1 A(+X)", "constant"),
        ("1 " + "!" * 5000 + "A(x)", "nested"),
        ("1 " + " v ".join(["A(x)"] * 200), "100 atoms"),
        ("1 " + "(" * 20_000, "longer than"),
        ("n = {1,...,99999999}", "limit"),
        ("/* A(x)", "never closed"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    with pytest.raises(GraphstackError, match=f"a.mln, line 2: .*{message}"):
        read(f"// rules\n{text}")


def test_mangled_text_gives_a_program_or_an_error():
    luck, refused = random.Random(0), 0
    pieces = [*'()!^v=<>+*,."`{}\\\n\0 -', "=>", "EXIST ", "/*", "//", "...", "1e9", "é", "٣", "²"]
    sound = [SMOKERS, HEADER + '1 P("a") v Q(x, +y)', *(random_case(seed)[0] for seed in range(4))]
    for _ in range(1000):
        text = list(luck.choice(sound))
        for _ in range(luck.randint(1, 4)):
            place = luck.randrange(len(text))
            text[place : place + luck.randint(0, 2)] = [luck.choice(pieces)]
        try:
            program_text(read("".join(text)))
        except GraphstackError:
            refused += 1
    assert 300 < refused < 990
