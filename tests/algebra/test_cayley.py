import math
import xml.etree.ElementTree as ET
from itertools import islice
from random import Random
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import S3, S4, distances, follow, generator_sets

import symverify
from symverify.algebra.cayley import factorisation
from symverify.algebra.cayley.word_tables import WordTables
from symverify.algebra.permutations.images import random_elements
from symverify.budget import Meter
from symverify.render.layout import positions

CUBE = symverify.read_presentation("Rubik").standard


def with_inverses(rows, inverses):
    return rows + [np.argsort(row).tolist() for row in rows if inverses]


@given(generator_sets(), st.booleans())
def test_growth_agrees_with_brute_force(rows, inverses):
    expected = np.bincount(list(distances(with_inverses(rows, inverses)).values())).tolist()
    assert symverify.cayley(rows, inverses=inverses).growth == expected
    assert symverify.cayley(rows, inverses=inverses, radius=2).growth == expected[:3]


def test_growth_on_several_threads_is_the_mahonian_numbers():
    expected = [1]
    for length in range(1, 11):
        expected = np.convolve(expected, [1] * length).tolist()
    assert symverify.cayley(symverify.read_presentation("S10").standard).growth == expected


@given(generator_sets(most_slots=5))
def test_the_graph_is_the_one_that_add_edge_builds(rows):
    named = {f"g{index}": row for index, row in enumerate(rows)}
    graph, expected = symverify.cayley(named).graph, nx.MultiDiGraph()
    number = {images: node for node, images in graph.nodes(data="images")}
    for element, distance in distances(rows).items():
        word = graph.nodes[number[element]]["word"]
        assert follow(word.split("*")[:distance], named) == list(element)
        for name, row in named.items():
            end = number[tuple(row[slot] for slot in element)]
            expected.add_edge(number[element], end, name, command=name)
    assert dict(graph.succ) == dict(expected.succ)
    assert dict(graph.pred) == dict(expected.pred)


def test_large_graphs_are_refused_with_the_alternatives():
    with pytest.raises(symverify.InputError, match="radius"):
        _ = symverify.cayley(CUBE).graph
    with pytest.raises(symverify.OutOfBudget, match="schreier_graph"):
        _ = symverify.cayley(CUBE).growth
    ball = symverify.cayley(CUBE, inverses=True, radius=3)
    assert (ball.growth, ball.diameter, len(ball.graph)) == ([1, 12, 114, 1068], None, 1195)
    assert len(ball.schreier_graph) == 48


def test_files_keep_names_as_text(tmp_path):
    name = '"]; <b>&$\\frac{\x1b'
    graph = symverify.cayley({name: S3[0], "b": S3[1]}).graph
    for extension in ("graphml", "dot", "svg", "png"):
        symverify.save_graph(graph, tmp_path / f"g.{extension}")
    read = nx.read_graphml(tmp_path / "g.graphml")
    assert {command for *_, command in read.edges(data="command")} == {name[:-1] + "\\x1b", "b"}
    assert 'label="\\"]; <b>&amp;$\\\\frac{\\\\x1b"' in (tmp_path / "g.dot").read_text()
    assert ET.parse(tmp_path / "g.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("rows", "flat"), [(S3, True), (S4, False)])
def test_the_hexagon_and_the_permutohedron_are_round(rows, flat):
    points = positions(symverify.cayley(rows).graph, Meter())
    assert np.ptp(np.linalg.norm(points, axis=1)) < 0.02
    assert (np.abs(points[:, 2]).max() < 1e-9) == flat


@given(generator_sets(most_slots=6), st.booleans(), st.data())
def test_derived_words_are_shortest_or_the_target_is_unreachable(rows, inverses, data):
    named = {f"g{index}": row for index, row in enumerate(rows)}
    target = data.draw(st.permutations(range(len(rows[0]))))
    length = distances(with_inverses(rows, inverses)).get(tuple(target))
    if length is None:
        with pytest.raises(symverify.Refuted, match="no word reaches"):
            symverify.derive(named, target, inverses=inverses)
    else:
        found = symverify.derive(named, target, inverses=inverses)
        assert (found.length, found.shortest, found.error) == (length, True, 0)
        assert follow(found.word, named) == target


@given(generator_sets(most_slots=6), st.integers(1, 400), st.data())
def test_a_cut_off_search_never_calls_a_long_word_shortest(rows, most, data):
    lengths, moves = distances(rows), np.array(rows)
    target = data.draw(st.sampled_from(sorted(lengths)))
    known = factorisation.short_word(
        WordTables(moves, len(lengths), Meter()), np.array(target), Meter()
    )
    assert follow(map(str, known), dict(zip("0123", rows))) == list(target)
    with patch.object(factorisation, "_SEARCH_STATES", most):
        with patch.object(factorisation, "short_word", lambda *_: [0] * (lengths[target] + 1)):
            word, shortest = factorisation.factorise(moves, len(lengths), np.array(target), Meter())
        assert shortest == (len(word) == lengths[target])
        word, shortest = factorisation.factorise(moves, len(lengths), np.array(target), Meter())
    assert follow(map(str, word), dict(zip("0123", rows))) == list(target)
    assert not shortest or len(word) == lengths[target]


@pytest.mark.parametrize(("inverses", "most"), [(True, 48), (False, 80)])
def test_a_scrambled_cube(inverses, most):
    target = next(islice(random_elements(CUBE.images, Random(3)), 50, None)).tolist()
    found = symverify.derive(CUBE, target, inverses=inverses)
    assert follow(found.word, dict(zip(CUBE.names, CUBE.images))) == target
    assert found.length <= most
    assert not found.shortest
    assert inverses or not any("^" in letter for letter in found.word)


@pytest.mark.parametrize("length", [8, 11])
def test_a_short_scramble_gets_its_shortest_word(length):
    """Eleven quarter turns are one more than the quick search stores."""
    scramble = list("URFDLBURDFL"[:length])
    target = follow(scramble, dict(zip(CUBE.names, CUBE.images)))
    found = symverify.derive(CUBE, target, inverses=True)
    assert (found.length, found.shortest) == (length, True)


def test_the_full_search_is_made_only_for_a_target_that_is_seen_to_be_near():
    moves = symverify.read_presentation("S20").standard.images
    near, far = np.array([2, 1, 0, 4, 3, *range(5, 20)]), np.arange(20)[::-1]
    search = factorisation._two_sided_search
    with (
        patch.object(factorisation, "_QUICK_STATES", 30),
        patch.object(factorisation, "_two_sided_search", wraps=search) as searches,
        patch.object(factorisation, "WordTables"),
    ):
        for target, length, expected in (near, 6, (4, True, 2)), (far, 190, (190, False, 1)):
            searches.reset_mock()
            with patch.object(factorisation, "short_word", return_value=[0] * length):
                word, shortest = factorisation.factorise(moves, math.factorial(20), target, Meter())
            assert (len(word), shortest, searches.call_count) == expected


@pytest.mark.parametrize("target", ["(1,2,4)", "(0 1 3)", "(A B D)", "[1, 3, 2, 0]", "DACB"])
def test_notations_for_a_target(target):
    named = dict(zip("abc", S4))
    assert follow(symverify.derive(named, target).word, named) == [1, 3, 2, 0]
