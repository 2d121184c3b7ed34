import json
import re
from pathlib import Path

import numpy as np
import pytest
from planted.representations import (
    as_real,
    direct_sum,
    on_pairs,
    permuting,
    turn,
    verified,
)

import symverify
from symverify.algebra.words.action import Action

TABLES = json.loads((Path(__file__).parents[2] / "data" / "gap-characters.json").read_text())


def value_of(text):
    total = 0
    for sign, times, n, k in re.findall(r"([+-]?)(?=[\dE])(\d*)\*?(?:E\((\d+)\)\^?(\d*))?", text):
        total += int(sign + (times or "1")) * np.exp(2j * np.pi * int(k or 1) / int(n or 1))
    return np.round(total, 6)


def image_of_zero(action, word):
    if word == "1":
        return 0
    (relation,) = symverify.read_presentation(f"<g0, g1 | {word}>").relations
    return action.evaluate(relation.left)[0]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table["relators"])
def test_a_regular_representation_has_every_character_in_gaps_table(table):
    exact, random = permuting(*table["regular"]), np.random.default_rng(0)
    basis = np.linalg.qr(random.standard_normal(exact.shape[1:]))[0]
    stored = basis @ exact @ basis.T + 1e-4 * random.standard_normal(exact.shape)
    found = verified(stored, f"<a, b | {table['relators']}>").representation
    action = Action(("g0", "g1"), np.array(table["regular"]))
    columns = [table["class_of"][image_of_zero(action, own.word)] for own in found.classes]
    assert sorted(columns) == list(range(len(table["characters"])))
    assert [own.size for own in found.classes] == [table["class_of"].count(c) for c in columns]
    assert {tuple(map(value_of, part.character)) for part in found.parts} == {
        tuple(value_of(row[column]) for column in columns) for row in table["characters"]
    }
    assert all(part.multiplicity == part.degree for part in found.parts)
    assert found.faithful


def test_a_character_is_the_trace_of_its_word_and_not_the_conjugate():
    exact = np.array([np.diag(np.exp(2j * np.pi * np.array([1, 2, 4]) / 7)), *permuting([1, 2, 0])])
    found = verified(exact, None).representation
    for own in found.classes:
        product = np.eye(3)
        for name, power in re.findall(r"g(\d)(?:\^(-?\d+))?", own.word):
            product = np.linalg.matrix_power(exact[int(name)], int(power or 1)) @ product
        assert value_of(own.value) == pytest.approx(np.trace(product), abs=1e-5)


SWAPS = [1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]


@pytest.mark.parametrize(
    ("matrices", "group", "names"),
    [
        (permuting(*map(on_pairs, SWAPS)), "S4", {"[4]", "[3, 1]", "[2, 2]"}),
        (-permuting(*SWAPS), "S4", {"[1, 1, 1, 1]", "[2, 1, 1]"}),
        ([turn(12, 3)], "Z12", {"frequency 3 of 12", "frequency 9 of 12"}),
        ([[[np.exp(4j * np.pi / 5)]]], "Z5", {"frequency 2 of 5"}),
        ([turn(7, 2), np.diag([1, -1])], None, {"frequency 2 of 7 in g0"}),
    ],
)
def test_names(matrices, group, names):
    found = verified(np.array(matrices), group).representation
    assert {part.name for part in found.parts} == names


def test_a_kernel_is_counted_and_named():
    report = verified(turn(12, 3)[None], "Z12")
    found = report.representation
    assert (report.verdict, found.faithful, found.kernel.order) == ("refuted", False, "3")
    assert found.kernel.words == ["g0^4"]


QUATERNIONS = as_real(np.array([[[1j, 0], [0, -1j]], [[0, -1], [1, 0]]]))
SQUARE = np.array([turn(4, 1), np.diag([1, -1])])


@pytest.mark.parametrize(
    ("parts", "quadratic"),
    [([QUATERNIONS], 1), ([QUATERNIONS] * 2, 6), ([SQUARE] * 2, 3), ([turn(5, 1)[None]] * 2, 4)],
)
def test_quadratic_forms_of_each_type(parts, quadratic):
    report = verified(direct_sum(parts), None)
    assert any(
        f"0 linear forms and {quadratic} quadratic" in own.statement for own in report.claims
    )
