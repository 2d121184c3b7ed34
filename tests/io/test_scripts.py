import re
import textwrap
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy.combinatorics import Permutation, PermutationGroup

from symverify import InputError, verify
from symverify.algebra.notation.cycles import format_cycles, read_permutation
from symverify.algebra.words.action import Action
from symverify.io.text_formats import TEXT_READERS, read_text
from symverify.operators.read import read_operators
from symverify.settings import Reading

F20 = [[1, 2, 3, 4, 0], [0, 2, 4, 1, 3]]
U, V = "(1,2,3,4,5)", "(2,3,5,4)"


@pytest.mark.parametrize(
    "text",
    [
        f"Group( \n[ (1,2,3,\n  4,5), {V} ] )",
        f"G := Group({U}, (2,3,\\\n5,4));; Size(G); IsAbelian(G);",
        f"gap> G := Group(\n> {U},\n> {V}\n> );\nGroup([ {U}, {V} ])\ngap> Size(G);\n20\ngap> ",
        f"gap> G := Group({U}, {V});;\ngap> LogTo();",
        f"gap> u := {U};\n{U}\ngap> v := {V};;\ngap> u*v;\n(1,3,2,5)\ngap> Group(u, v);\n<a group>",
        f"gap> G := SmallFrobenius(20);\nGroup([ {U},\n  {V} ])\ngap> Order(G);\n20",
        f"gap> G := Frobenius(20);\nF20\ngap> GeneratorsOfGroup(G);\n[ {U}, {V} ]",
        f"gap> u := {U};\nv := {V};",
        "u := PermList([2,3,4,5,1]); v := PermList( [ 1, 3, 5, 2, 4 ] );",
        f"v := {V}; w := (1,2); u := {U}; gens := [u, v]; G := Group(gens);",
        "Group((1,2)*(1,3)*(1,4)*(1,5), (2,4,5,3)^-1)",
        f"Group((2,1,3,4,5)^(1,2), {V}^5)",
        f"/* F20 */ G<u,v> := PermutationGroup< 5 | {U},\n{V}\n>; print Order(G);",
        'G<x,y>:=PermutationGroup<5|\\[\n2,3,4,5,1]\n,\\[\n1,3,5,2,4]\n>;\nprint "G < Sym(5)";',
        f"> S := Sym(5);\n> u := S!{U};\n> H := sub< S | u,\n> S![1,3,5,2,4] >;\n> #H;\n20",
        f"n := 5; H := sub< Sym(n) | {U}, {V} >;",
        f"Permutation group G acting on a set of cardinality 5\nOrder = 20\n    {U}\n    {V}",
        f"sage: H = PermutationGroup(['{U}',\n....: '{V}'])\nsage: H.order()\n20",
        f"PermutationGroup([[{U}], [{V}]])",
        f"sage: PermutationGroup([{U}, {V}])\nPermutation Group with generators [{V}, {U}]",
        f"sage: u = Permutation([2,3,4,5,1])\nsage: v = Permutation([{V}])",
        f"S = SymmetricGroup(5)\nH = S.subgroup([S('{U}'), S({V})])",
        "u = Permutation([1, 2, 3, 4, 0])\nv = Permutation([[1, 2, 4, 3]])",
        "PermutationGroup([\n    Permutation(0, 1, 2, 3, 4),\n    Permutation(4)(1, 2, 4, 3)])",
        ">>> from sympy.combinatorics import *\n>>> u, v = Permutation(0,1,2,3,4), Permutation(1,2,4,3)",
        f"The Frobenius group (order 20):\r\n\r\n{U}\r\n{V}\r\n",
        f"{U}, {V}",
        "12 1 5 2\n2\n3\n4\n5\n1\n1\n3\n5\n2\n4\n",
        "permutation degree=5\n2 3 4 5 1\npermutation degree=5\n1 3 5 2 4\n",
    ],
)
def test_every_notation_gives_the_same_action(text):
    action = read_text(text)
    assert isinstance(action, Action)
    assert action.images.tolist() == F20


@pytest.mark.parametrize(
    ("text", "images"),
    [
        ("a = Permutation([3, 1, 2, 0, 4])", [[3, 1, 2, 0, 4]]),
        ("(3)(1 2)", [[0, 2, 1, 3]]),
        ("Permutation(1, 2)", [[0, 2, 1]]),
        ("Permutation(1, 2, size=4)", [[0, 2, 1, 3]]),
        ("Permutation([1, 0], size=3)", [[1, 0, 2]]),
        ("Permutation(3)(0, 1)", [[1, 0, 2, 3]]),
        ("PermutationGroup< 4 | (1,2) >", [[1, 0, 2, 3]]),
        ("degree = 3\na = (1,2)", [[1, 0, 2]]),
        ("A swap on 3 points\n(1,2)", [[1, 0, 2]]),
        ("a := (1,2)\n  (3,4);", [[1, 0, 3, 2]]),
        ("(1,2)\n(3,4)", [[1, 0, 2, 3], [0, 1, 3, 2]]),
        ("(1,2)*(2,3)", [[2, 0, 1]]),
        ("Monoid(Transformation([2,2]), Transformation([1,3,3]))", [[1, 1, 2], [0, 2, 2]]),
    ],
)
def test_degrees_origins_and_products(text, images):
    assert read_text(text).images.tolist() == images


def test_names_are_kept():
    assert read_text(f"U' = {U}\n-f0: {V}").names == ("U'", "-f0")
    assert read_text(f"G<x,y> := PermutationGroup<5 | {U}, {V}>;").names == ("x", "y")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = (1,2)\n(3,4)", "line break is ambiguous"),
        ("(1,2)\n    (3,4)", "line break is ambiguous"),
        ("(1,2,\n3)(4,5)\n(6,7)", "line break is ambiguous"),
        ("Group((1,2,1\n3))", "line break"),
        ("(1,2)(2,3)", "twice"),
        ("Group((0,1))", "count from 1"),
        ("PermutationGroup< 3 | (1,4) >", "degree is 3"),
        ("a = Permutation(0,1)\nb = PermList([2,1])", "from 0 and others from 1"),
        ("Permutation([(1,2),(3,4)])", "SymPy and from 1 in Sage"),
        ("PermList([1,1])", "once"),
        ("G := Group((1,2)); H := Group((1,3));", "different lists"),
        ("G := Group((1,2));\n(1,3)", "outside"),
        ("G := Group((1,2)); H := Stabilizer(G, 1);", "Stabilizer"),
        ("gens := [(1,2)]; Add(gens, (1,3));", "Add"),
        ("a := (1,2); a := (1,3);", "called a"),
        ("gap> a := (1,2);\n(1,3)", "not what the statement"),
        ("gap> a := (1,2);\n(1,2)\n(3,4) and more", "did not expect"),
        ("a = (1,2)\nrest = [(3,4), (4,5)]", "outside"),
        ("s: 1 0 2\nr: (1,2,3)", "did not expect"),
        ("gap> g := [(1,2), (1,3)];;\ngap> Remove(g);\n(1,3)", "Remove"),
        ("gap> a := (1,2)(1,3);\nError, Permutation: cycles must be disjoint", "failed"),
        ("size = 7\na = (1,2)", "size"),
        ("a = (1,2) junk", "line 1: did not expect 'junk'"),
        ("a := (1,2);\n\nb := c;", "line 3: did not expect 'c"),
        ("a = " + "[" * 100_000 + "1", "limit"),
        ("12 1 5 1\n2\n3\n1\n", "announces 1 permutation of degree 5"),
        ("matrix field=2 rows=2 cols=2\n01\n10", "finite field"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


def test_the_atlas_gives_each_generator_a_file(tmp_path):
    for number, images in enumerate(np.add(F20, 1), 1):
        (tmp_path / f"f20.m{number}").write_text("12 1 5 1\n" + "\n".join(map(str, images)))
    operators = read_operators(sorted(tmp_path.iterdir()), Reading())
    assert (operators.names, operators.images.tolist()) == (("m1", "m2"), F20)


def test_a_meataxe_matrix_is_no_permutation():
    with pytest.raises(InputError, match="finite field"):
        TEXT_READERS[".m1"](" 1 2 2 2\n01\n10\n")


pairs = st.integers(2, 30).flatmap(
    lambda n: st.lists(st.permutations(range(n)), min_size=2, max_size=2)
)


@given(pairs, st.integers(8, 60))
def test_a_printed_group_may_wrap_anywhere(rows, width):
    printed = f"Group([ {', '.join(map(format_cycles, rows))} ])"
    spaced = textwrap.fill(re.sub(r"([,)])", r"\1 ", printed), width)
    cut = "\\\n".join(printed[start : start + width] for start in range(0, len(printed), width))
    for text in (spaced, cut):
        found = read_text(text).images
        assert [format_cycles(row) for row in found] == [format_cycles(row) for row in rows]


@given(pairs, st.integers(-5, 5))
def test_products_and_printing_agree_with_sympy(rows, exponent):
    a, b = map(Permutation, rows)
    action = read_text(f"a = {a!r}\nb = Permutation({rows[1]})\nc = a*~b*a**{exponent}\nd = a^b")
    assert action.images.tolist() == [p.array_form for p in (a, b, a * ~b * a**exponent, a ^ b)]


PIECES = [*"()[]<>,;*^!|.~'\"\n \\#012a=", ":=", "Group", "Permutation", "Sym", "sub", "(1,2)"]


@given(st.lists(st.sampled_from([*PIECES, "gap> ", "PermutationGroup", "size=", "Size", "[2,1]"])))
def test_any_script_is_read_or_refused(pieces):
    with suppress(InputError):
        assert TEXT_READERS[".m"]("".join(pieces)) is not None


def test_image_lists_that_hold_n_count_from_1():
    def images(value, **settings):
        return read_operators(value, Reading(**settings)).images.tolist()

    assert images(np.add(F20, 1)) == images({"u": "[2,3,4,5,1]", "v": [1, 3, 5, 2, 4]}) == F20
    assert images([[2, 3, 1], [2, 1, 3], [1, 2, 3]]) == [[1, 2, 0], [1, 0, 2], [0, 1, 2]]
    assert images({"p": [3, 3, 1], "q": [1, 1, 2]}) == [[2, 2, 0], [0, 0, 1]]
    assert images(PermutationGroup(*map(Permutation, F20))) == F20
    with pytest.raises(InputError, match="both 0 and 3"):
        images({"p": [2, 3, 1], "q": [1, 0, 2]})
    assert verify({"u": U}, claims=["u = [2,3,4,5,1]"], intended={"u": [2, 3, 4, 5, 1]})


@pytest.mark.parametrize(
    "target",
    ["(1,2,3)", "(A B C)", "(A,B)*(A,C)", "CABD", "1 2 0 3", [2, 3, 1, 4], "Permutation(0, 1, 2)"],
)
def test_targets(target):
    assert read_permutation(target, 4).tolist() == [1, 2, 0, 3]


def test_only_plain_lists_are_gathers():
    assert read_permutation("[2,3,1]", 3, gather=True).tolist() == [2, 0, 1]
    assert read_permutation("PermList([2,3,1])", 3, gather=True).tolist() == [1, 2, 0]
