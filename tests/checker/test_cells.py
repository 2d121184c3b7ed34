"""A cell's enclosures hold what it computes, and lie within the prover's."""

import json

import numpy as np
import pytest

from symverify.checker.cells import read_cell
from symverify.checker.enclosures import Enclosure
from symverify.numerics.formats import FORMATS
from symverify.subjects.sequences.cell import Cell, Constant, Op
from symverify.subjects.sequences.documents import written_cell
from symverify.subjects.sequences.enclosures import Encloser, Forms

WIDTH = 12


def mixed_cell(random, dtype):
    """Every kind of operation, with the state on each side of a product of stacks, and on both."""

    def constant(size, radius=None):
        centre = random.normal(size=size) / 2
        return Op("constant", size, detail=Constant(centre, radius and np.full(size, radius)))

    def product(left, right, *sizes):
        return Op("matmul", sizes[0] * sizes[1] * sizes[3], (left, right), sizes, sizes[2])

    def pointwise(kind, *operands, detail=None, roundings=1):
        return Op(kind, WIDTH, operands, detail, roundings)

    def function(name, op):
        return pointwise("function", op, detail=name, roundings=16)

    state = Op("state", WIDTH)
    left = product(state, constant(18), 2, 2, 3, 3)
    right = product(constant(18, 1e-3), state, 2, 3, 3, 2)
    both = product(left, right, 3, 2, 2, 2)
    mixed = Op("gather", WIDTH, (both, left, constant(3)), random.integers(27, size=WIDTH))
    gate = function("sigmoid", pointwise("add", left, constant(WIDTH)))
    fresh = function("tanh", pointwise("mul", mixed, function("cos", right)))
    after = pointwise("blend", gate, state, fresh, roundings=4)
    logits = Op("ranks", 3, (product(constant(3 * WIDTH), after, 1, 3, WIDTH, 1),), None, 64)
    return Cell(Constant(np.zeros(WIDTH)), [after], [logits], FORMATS[dtype])


def stepped(cell, held):
    own = read_cell(json.loads(json.dumps(written_cell(cell))))
    return own.stepper(held, lambda: None)(0)


@pytest.mark.parametrize("is_affine", [False, True])
@pytest.mark.parametrize("reach", [0, 1e-3, 0.3])
@pytest.mark.parametrize("dtype", FORMATS)
def test_enclosures_hold_runs_and_lie_within_the_provers(dtype, reach, is_affine):
    random = np.random.default_rng(0)
    cell, middle = mixed_cell(random, dtype), random.normal(size=WIDTH)
    low, high = middle - reach, middle + reach
    held, forms = (
        Enclosure.between(low.tolist(), high.tolist()),
        Forms.between(low[None], high[None]),
    )
    if is_affine:
        slopes = np.eye(WIDTH)[:, None] * forms.radius
        held, forms = held.with_unknowns(), Forms(forms.centre, 0 * forms.centre, slopes)
    unknowns = np.clip(random.normal(size=(200, WIDTH)) * 2, -1, 1)
    (runs,) = cell.steps(middle + reach * unknowns, [0])
    (provers,) = Encloser(cell.form).steps(cell, forms)
    for own, run, prover in zip(stepped(cell, held), runs, provers):
        linear = sum(np.outer(unknowns[:, k], slope) for k, slope in own.slopes.items())
        assert (np.abs(run - own.centre - linear) <= own.rest).all()
        lows, highs = np.transpose(own.ends())
        assert (prover.ends[0] <= lows).all()
        assert (highs <= prover.ends[1]).all()
        if reach and dtype != "float64":
            assert own.radius == pytest.approx(prover.radius[0], rel=1e-4)


@pytest.mark.parametrize(
    ("entry", "dtype"), [(300, "float16"), (1e20, "float32"), (1e200, "float64")]
)
def test_what_may_overflow_is_lost_even_if_it_is_multiplied_by_zero(entry, dtype):
    state, zeros = Op("state", 2), Op("constant", 4, detail=Constant(np.zeros(4)))
    square = Op("mul", 2, (state, state), None, 1)
    nothing = Op("matmul", 2, (zeros, square), (1, 2, 2, 1), 2)
    cell = Cell(Constant(np.zeros(2)), [square], [nothing], FORMATS[dtype])
    after, logits = stepped(cell, Enclosure.between([entry, 1.0], [entry, 2.0]).with_unknowns())
    assert np.isnan([*after.rest, *logits.rest]).tolist() == [True, False, True, True]
