import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, distances, generator_sets
from sympy.combinatorics import Permutation, PermutationGroup

import symverify
from symverify.algebra import jit
from symverify.algebra.permutations import chain
from symverify.algebra.permutations.order_bounds import jordan_element, wreath_bound
from symverify.algebra.permutations.programs import Program
from symverify.budget import Meter

FROM_GAP = json.loads((DATA / "gap-orders.json").read_text())


@pytest.mark.parametrize("entry", FROM_GAP, ids=lambda entry: entry["gap"])
def test_orders_agree_with_gap(entry):
    assert symverify.group_order(entry["generators"]) == int(entry["order"])


@pytest.mark.parametrize("entry", FROM_GAP, ids=lambda entry: entry["gap"])
def test_verification_alone_completes_a_chain(entry, monkeypatch):
    monkeypatch.setattr(chain, "_QUIET_SIFTS", 0)
    monkeypatch.setattr(chain.Chain, "_descend", lambda *_: None)
    found = chain.Chain(np.array(entry["generators"]), Meter())
    found.verify()
    assert found.order == int(entry["order"])
    stabiliser = found.level_generators(found.base[1])
    bound, _ = wreath_bound(np.array(entry["generators"]), stabiliser, Meter())
    assert bound % found.order == 0


@given(generator_sets(most_slots=14, most=4))
def test_orders_agree_with_sympy(rows):
    assert symverify.group_order(rows) == PermutationGroup(*map(Permutation, rows)).order()


@given(generator_sets(most_slots=6), st.data())
def test_membership_agrees_with_brute_force(rows, data):
    target = data.draw(st.permutations(range(len(rows[0]))))
    assert symverify.is_member(rows, target) == (tuple(target) in distances(rows))


@pytest.mark.parametrize("steps", [0, math.inf], ids=["compiled", "interpreted"])
def test_kernels_give_the_same_answers_either_way(steps, monkeypatch):
    monkeypatch.setattr(jit, "INTERPRETED_STEPS", steps)
    action = symverify.read_presentation("PSL(2,7)").standard
    assert symverify.verify(action, "PSL(2,7)")
    assert (
        symverify.cayley(action).growth
        == np.bincount(list(distances(action.images.tolist()).values())).tolist()
    )


def test_jordan_needs_a_long_prime_cycle():
    for entry in FROM_GAP:
        if entry["gap"].startswith(("Mathieu", "PSL", "PGL", "Wreath")):
            generators = np.array(entry["generators"])
            assert jordan_element(generators, Program(len(generators)), Meter()) is None


def test_giants_of_degree_2000():
    cycle = [*range(1, 2001), 0]
    assert symverify.group_order([cycle, [1, 2, 0, *range(3, 2001)]]) == math.factorial(2001) // 2
    assert not symverify.is_member([cycle, [1, 2, 0, *range(3, 2001)]], "(1,2)")
    assert len(symverify.verify([cycle, [1, 0, *range(2, 2001)]]).group.order) == 5739


def test_a_chain_that_does_not_fit_is_unknown():
    affine = [[*range(1, 3001), 0], [2 * x % 3001 for x in range(3001)]]
    report = symverify.verify(affine, max_megabytes=1)
    assert report.verdict == "unknown"
    assert report.group is None
    assert "max_megabytes" in report.claims_of("order")[0].detail


@pytest.mark.parametrize(
    ("cycles", "name"),
    [
        (["(1,2)", "(3,4,5)"], "Z6"),
        (["(1,2,3,4)(5,6)", "(5,6)(7,8,9)"], "Z2 x Z12"),
        (["(1,2,3,4,5)", "(2,5)(3,4)"], "D5"),
        (["(1,2,3)", "(1,2,3,4,5)"], "A5"),
        (["(1,2)(5,6)", "(1,2,3,4)(5,6)"], "S4"),
        (["(1,2,3)", "(2,3,4)", "(5,6)"], None),  # order 24 and an orbit of 4, but not S4
        (["(1,2,3,4)(5,6,7,8)", "(1,5,3,7)(2,8,4,6)"], None),  # Q8 is not dihedral
    ],
)
def test_names(cycles, name):
    assert symverify.verify(cycles).group.name == name
