import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symverify import InputError
from symverify.algebra.presentations.parser import parse_presentation
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.parser import WordParser
from symverify.algebra.words.word import Commutator, Conjugate, Power, Product, Relation, spell
from symverify.budget import Budget, Meter
from symverify.errors import OutOfBudget

A5 = normalise(parse_presentation("<a, b | a^2, b^3, (a*b)^5>"), Meter()).powers


@pytest.mark.parametrize(
    "text",
    [
        'F := FreeGroup("a", "b");;\nG := F / [ F.1^2, F.2^3, (F.1*F.2)^5 ];',
        "gap> f := FreeGroup(2);; x := f.1;; y := f.2;;\ngap> r := [x^2, y^3, (x*y)^5];\ng := f/r; Size(g);",
        "// note\nG<a,b> := Group< a, b | a^2 = b^3 = (a*b)^5 = 1 >;",
        "F<a,b> := FreeGroup(2);\nG := quo< F | a^2, b^3, (a*b)^5 >;",
        'from sympy import *\nF, a, b = free_group("a, b")\nG = FpGroup(F, [a**2, b**3, (a*b)**5])',
        "F.<a,b> = FreeGroup()\nG = F / [a^2, b^3, (a*b)^5]",
        r"$A_5 \cong \left\langle a, b \;\middle|\; a^{2} = b^{3} = (ab)^{5} = e \right\rangle$.",
        r"{\displaystyle \langle s_{1},s_2\mid s_1^{2},s_2^{-3},(s_1s_2)^{5}\rangle }",
        "⟨σ₁, σ₂ ∣ σ₁² = σ₂⁻³ = (σ₁σ₂)⁵ = 1⟩",
        "# from a web page\nPSL(2,5) ≅ <a, b : a a, b'b'b', (a×b)^5>",
        "<a, b | aa, BBB, ababababab>",
        "F := FreeGroup(2);; g := GeneratorsOfGroup(F);; a := g[1];;\nG := F/[a^2, g[2]^3, (a*g[2])^5];",
        'gap> F := FreeGroup(2, "t");\n<free group on the generators [ t1, t2 ]>\n'
        "gap> AssignGeneratorVariables(F);\n#I  Assigned\ngap> G := F / [t1^2,\n> t2^3, (t1*t2)^5];\n"
        "<fp group on the generators [ t1, t2 ]>\ngap> Size(G);\n60",
        "sage: F = FreeGroup(2, 't')\nsage: G = F / [t0^2, t1^3,\n....: (F.0*F.1)^5]\nsage: G.order()\n60",
        '>>> F, a, b = free_group("a, b")\n>>> G = FpGroup(F, [a**2,\n... b**3, (a*b)**5])',
        "F := FreeGroup(2); a := F.1; b := F.2; r := [a^2, b^3, (a*b)^5]; a := F.2; G := F/r;",
        'F := FreeGroup("a", "b"); G := F / [[a, a^-1], [b^2, b^-1], [(a*b)^5, One(F)]];',
        "The icosahedral group (order 60):\r\n\r\n< a , b |\r\n a^2 ,\r\n b^3 , # cube\r\n (a b)^5 ,\r\n>",
        "<a, b | a = A, b*b = b^-1, (b @ a)^5, (ab)^1000000000000000>",
    ],
)
def test_every_style_gives_the_same_relators(text):
    assert normalise(parse_presentation(text), Meter()).powers == A5


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("(a,b)", "[a,b] = 1"),
        ("Comm(a,b)", "[a,b] = 1"),
        ("[a,b,a]", "[[a,b],a] = 1"),
        ("ab^2", "a*b^2 = 1"),
        ("a^b = e", "a^b = e"),
        ("a^(-1) = id", "a^-1 = 1"),
        ("a^(b*a)", "a^(b*a) = 1"),
        ("a^{2}B", "a^2*b^-1 = 1"),
    ],
)
def test_meanings(text, meaning):
    assert str(parse_presentation(f"<a, b, e | {text}>").relations[0]) == meaning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<a, b | a2, b3>", "superscript"),
        ("<a, b | (ab)5>", "superscript"),
        ("<a, b | aba-1>", "superscript"),
        ("<a, b |\n a*q>", "line 2, column 4: q"),
        ("<a, b | a^2\n b^3>", "new relation"),
        ("<a, b | a*b @ a>", "parentheses"),
        ("<a, aa | aaa>", "several ways"),
        ("<a, a | a>", "name of its own"),
        ("<a | (a", "too soon"),
        ("<a | a != 1>", "claim"),
        ("<a | a^" + "9" * 200 + ">", "limit"),
        ("<a | " + "(" * 100_000, "nest"),
        ("<a | a> <b | b>", "one presentation"),
        ("a², b³\n<a, b | (ab)^5>", "outside the presentation"),
        ("Also abab\n<a, b | a^2>", "outside the presentation"),
        ("a^2 = 1, G = <a, b | b^3>", "did not expect"),
        ("from a^2 = 1\n<a, b | b^3>", "did not expect"),
        ("<a, b | b^3>\nab(ab)", "not read"),
        ("<a, b | b^3>\nabab", "outside the presentation"),
        ("G := <a, b | b^3>; more := [a^2];", "not used"),
        ('F := FreeGroup("a", "b"); G := F / [a^2, [a, b]];', "Comm"),
        ('F := FreeMonoid("a"); M := F / [[a^-1, a]];', "monoid lacks"),
        ("_RWS := rec(isRWS := true);", "_RWS"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_presentation(text)


def test_a_monoid_is_never_taken_for_a_group():
    text = 'F := FreeMonoid("p", "q");; M := F / [[p*q, One(F)], [q^2*p, q]];'
    for written in (text, "Monoid< p, q | p*q, q^2*p = q >", "A monoid\n<p, q | pq, q^2p = q>"):
        monoid = parse_presentation(written)
        assert list(map(str, monoid.relations)) == ["p*q = 1", "q^2*p = q"]
        assert monoid.is_monoid
        assert not monoid.implies_inverses()


@pytest.mark.parametrize("word", ["a*" * 50_000 + "a", "a" * 100_000], ids=["tokens", "letters"])
def test_reading_keeps_to_the_budget(word):
    with pytest.raises(OutOfBudget, match="max_megabytes"):
        parse_presentation(f"<a | {word}>", Meter(Budget(megabytes=1)))
    with pytest.raises(OutOfBudget, match="max_seconds"):
        parse_presentation(f"<a | {word}>", Meter(started=-math.inf))


NAMES = ["a", "b", "e", "U'", '<x> "y"']
words = st.recursive(
    st.sampled_from(NAMES),
    lambda inner: st.one_of(
        st.builds(Product, st.lists(inner, min_size=2, max_size=3).map(tuple), st.booleans()),
        st.builds(Power, inner, st.integers(-9, 9)),
        st.builds(Commutator, inner, inner),
        st.builds(Conjugate, inner, inner),
    ),
    max_leaves=8,
)


@given(words)
def test_spelling_reads_back(word):
    assert WordParser({name: name for name in NAMES}).claim(spell(word)) == [Relation(word)]


@given(st.lists(st.sampled_from([*"<>|,ab^*()[]{}=-12@;.\"'\\\n²⁻ ", ":=", "FreeGroup", "F.1"])))
def test_any_text_is_read_or_refused(pieces):
    for text in ("".join(pieces), f"<a,b|{''.join(pieces)}>"):
        try:
            assert parse_presentation(text).generators
        except InputError as error:
            assert str(error)
