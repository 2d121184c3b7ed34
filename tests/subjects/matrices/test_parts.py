import numpy as np
import pytest
import torch
from planted.representations import direct_sum, scalars, turn

import symverify
from symverify.budget import Meter
from symverify.errors import Incomplete
from symverify.subjects.matrices import snapping
from symverify.subjects.matrices.parts import Blocks, prove_real_blocks, prove_split

SQUARE = np.array([turn(4, 1), np.diag([1, -1])])


def snapped_for(*parts):
    found = snapping.search(direct_sum(parts), ["a", "b"], None, 0.01, Meter())
    return snapping.prove_snapped(found, Meter())


def test_a_reducible_block_is_not_proved_irreducible():
    own = snapped_for(SQUARE, scalars(1, 1))
    with pytest.raises(Incomplete):
        prove_split(own.multiplied, own.stable, Blocks(np.eye(3), [slice(0, 3)]))


def test_a_subspace_that_is_not_kept_is_not_a_part():
    own = snapped_for(SQUARE)
    with pytest.raises(Incomplete):
        prove_split(own.multiplied, own.stable, Blocks(np.eye(2), [slice(0, 1), slice(1, 2)]))


def test_two_real_parts_are_not_taken_for_one_of_complex_type():
    own = snapped_for(scalars(1, -1), scalars(-1, 1))
    with pytest.raises(Incomplete):
        prove_real_blocks(own.multiplied, [slice(0, 2)], own.fine, own.split)


def test_a_real_part_twice_is_not_taken_for_a_quaternionic_one():
    own = snapped_for(SQUARE, SQUARE)
    multiplied = type(own.multiplied).of(
        own.multiplied.ladder, (twice := direct_sum([SQUARE] * 2)), twice.mT, Meter()
    )
    mixed = Blocks(np.kron([[1, 1], [1j, -1j]], np.eye(2)) / 2**0.5, own.fine.spans)
    with pytest.raises(Incomplete):
        prove_real_blocks(multiplied, [slice(0, 4)], mixed, own.split)


def test_complex_forms_are_said_to_be_hermitian():
    report = symverify.verify({"a": np.diag([1j, -1j])}, "Z4", kind="matrix")
    assert "Only Hermitian forms" in report.text(verbose=True)  # it keeps x1 * x2 too


def test_a_tensor_that_is_only_marked_as_conjugated_or_negated_is_read_as_its_values():
    marked = torch.tensor([[1j]]).conj()
    for given, group, value in ((marked, "Z4", -1j), (marked.imag, "Z2", -1)):
        report = symverify.verify({"a": given}, group, kind="matrix")
        assert np.allclose(report.exact_matrices, value)
