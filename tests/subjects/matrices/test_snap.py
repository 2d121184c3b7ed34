import numpy as np
import pytest
from planted.representations import check_bounds, on_pairs, permuting, plant, turn, verified
from support import verdict

import symverify
from symverify.budget import Meter
from symverify.errors import OutOfBudget

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SAME, FLIP = np.eye(2), np.diag([1.0, -1])
TRIANGLE = np.array([turn(3, 1) @ FLIP, FLIP])


def doubts(report):
    return [note for note in report.notes if "may be" in note]


@pytest.mark.parametrize(
    ("matrices", "order"),
    [
        ([SAME], 1),
        ([SAME + 0j], 1),
        ([[[1 + 0j]]], 1),
        ([[[-1.0]]], 2),
        ([SAME, FLIP], 2),
        ([FLIP, FLIP], 2),
        ([SAME, turn(3, 1), turn(3, 1)], 3),
    ],
)
def test_exact_identity_and_repeated_generators(matrices, order):
    report = verified(np.array(matrices), None)
    assert (report.verdict, int(report.group.order)) == ("proved", order)
    assert report.representation.basis.values.dtype == np.array(matrices).dtype


@pytest.mark.parametrize("group", ["Z4", None])
@pytest.mark.parametrize(
    "matrix",
    [0 * SAME, np.diag([1, 1e-300]), 1e100 * turn(4, 1), 1e-320 * SAME, [[1.0, 1], [0, 1]]],
)
def test_singular_huge_and_unipotent_matrices_never_snap(matrix, group):
    report = verified(np.array([matrix]), group)
    assert verdict(report, "snap") in ("unknown", "refuted" if group else "unknown")
    assert report.representation is None


def test_a_miss_is_refuted_and_a_narrow_one_names_a_tolerance_that_does():
    assert verdict(verified(turn(7, 1)[None], "Z6"), "snap") == "refuted"
    stored = np.array([[[1, 0.1], [0, -1.012]]])
    claim = verified(stored, "Z2", snap_tolerance=0.0117).claims[0]
    assert claim.verdict == "unknown" and "0.013" in claim.detail
    assert verified(stored, "Z2", snap_tolerance=0.013).verdict == "proved"


def test_a_false_equation_is_refuted():
    assert verified(TRIANGLE, "S3", claims=["g0*g1 = g1*g0"]).verdict == "refuted"
    assert verified(TRIANGLE, "S3", define=["r = g0*g1"], claims=["r^3 = 1"]).verdict == "proved"


def test_rows_are_transposed():
    stored = np.array([[[0.0, -2], [0.5, 0]]])
    assert np.allclose(verified(stored, "Z4", orientation="row").exact_matrices, stored.mT)


def test_a_finite_image_does_not_present_an_infinite_group():
    report = verified(TRIANGLE, "<a, b | a^2, b^2>")
    assert (verdict(report, "snap"), verdict(report, "presents")) == ("proved", "refuted")
    assert report.representation.faithful is False


@pytest.mark.parametrize(("entry", "expected"), [(1.0001, "proved"), (1.1, "refuted")])
def test_residuals_for_an_infinite_group(entry, expected):
    stored = np.array([[[1, entry], [0, 1]], [[1, 0], [-1, 1]]])
    report = verified(stored, "<a, b | a*b*a = b*a*b>", relations_only=True)
    assert (report.verdict, verdict(report, "snap")) == (expected, "absent")


def test_a_monoid_is_refused():
    with pytest.raises(symverify.InputError, match="monoid"):
        verified(TRIANGLE, [[0, 0], [0, 1]])


def test_a_group_past_the_limit_is_unknown():
    stored = permuting(*symverify.read_presentation("S14").standard.images)
    assert "past what can be proved" in verified(stored, "S14").claims[0].detail


def test_notes_say_when_another_representation_may_be_as_near():
    assert not doubts(verified(TRIANGLE + 1e-3, "S3"))
    assert doubts(verified(turn(2 * np.pi, 1)[None], None))
    assert doubts(verified(turn(400, 7.45)[None], "Z400"))
    assert doubts(verified(turn(400, 7)[None], "Z400", snap_tolerance=0.05))


@pytest.mark.parametrize(("seed", "skew"), [(0, 1), (1, 1), (2, 30), (3, 30), (4, 100), (5, 100)])
def test_the_distance_is_near_the_planted_noise(seed, skew):
    random = np.random.default_rng(seed)
    case = plant(random, 1e-3 / skew**1.5, skew)
    report = verified(case.stored, case.presentation)
    assert report.representation.distance <= 1.5 * case.noise + 1e-7
    check_bounds(report, case.stored, random)


def test_running_out_of_time_anywhere_gives_no_false_verdict(monkeypatch):
    stored = permuting(*map(on_pairs, ([1, 0, 2], [0, 2, 1]))) * 1.001
    left = [0]

    def tick(_, doing):
        left[0] -= 1
        if left[0] < 0:
            raise OutOfBudget(f"time ran out while {doing}.")

    monkeypatch.setattr(Meter, "tick", tick)
    verdicts = []
    while "proved" not in verdicts:
        left[0] = 3 * len(verdicts)
        verdicts.append(verified(stored, "S3", depth=2).verdict)
    assert set(verdicts) == {"unknown", "proved"}


@pytest.mark.parametrize(("power", "expected"), [(2, "proved"), (3, "refuted")])
def test_a_generator_that_the_presentation_defines(power, expected):
    stored = {"b": FLIP + 1e-4, "a": turn(3, 1)}
    group = f"<a, b, c | c = a*b, a^3, b^2, c^{power}>"
    assert symverify.verify(stored, group, kind="matrix").verdict == expected
