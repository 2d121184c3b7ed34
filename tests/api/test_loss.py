from itertools import permutations, product

import numpy as np
import pytest
import torch

import symverify
from symverify import InputError, PresentationLoss
from symverify.algebra.words.action import Action
from symverify.algebra.words.parser import WordParser

A5 = "<a, b | a^2, b^3, (a*b)^5>"
BAUMSLAG_SOLITAR = "<a, b | a^b = a^2>"
FLIP_FLOP = "Monoid<a, b | a*a = a, b*b = b, a*b = b, b*a = a>"


def matrices(images):
    images = torch.as_tensor(np.array(images))
    return torch.eye(images.shape[-1], dtype=torch.float64)[images].mT


@pytest.mark.parametrize(
    "name", ["S4", "A5", "Z1", "Z12", "D6", "Q8", "B3", "PSL(2,7)", "S30", "A12", "B9", "Rubik"]
)
def test_standard_actions_cost_nothing_and_trivial_ones_do(name):
    loss = PresentationLoss(name)
    action = loss.presentation.standard
    exact = matrices(action.images)
    assert loss.is_complete and loss(exact) == 0
    relations, collapse = loss.terms(torch.eye(3).expand(len(exact), 3, 3))
    assert relations == 0 and collapse == len(loss.guards)
    parser = WordParser({own: own for own in action.names}, action.degree, False)
    for text, guard in zip(loss.guards, loss._guards):
        (claim,) = parser.claim(text)
        assert symverify.group_order([action.evaluate(claim.left).tolist()]) == guard.order


@pytest.mark.parametrize("unitary", [False, True])
@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("<a, b | a^2, b^3, (a*b)^4>", 24),
        ("<a, b | a^2, b^2, [a,b]>", 4),
        ("<a, b | a^4, b^2, a^b = a^-1>", 8),
        ("<a, b | a*b*a = b*a*b, a^2>", 6),
    ],
)
def test_zero_on_just_the_faithful_actions_on_four_slots(text, order, unitary):
    pairs = list(product(permutations(range(4)), repeat=2))
    loss = PresentationLoss(text, unitary=unitary)
    relations, collapse = loss.terms(matrices(pairs))
    seen = set()
    for pair, broken, collapsed in zip(pairs, relations > 1e-20, collapse > 0):
        action = Action(("a", "b"), np.array(pair))
        assert broken != action.satisfies(loss.presentation.relations)
        if not broken:
            assert collapsed == (symverify.group_order(list(map(list, pair))) < order)
            seen.add(bool(collapsed))
    assert seen == {False, True}


def test_large_groups_do_not_pass_as_their_large_quotients():
    cube = symverify.read_presentation("Rubik").standard.images
    edges = {2, 4, 5, 7}
    is_edge = np.array([slot % 8 + 1 in edges for slot in range(48)])
    for kept in (is_edge, ~is_edge):
        part = np.where(kept, cube, np.arange(48))
        assert [x.item() for x in PresentationLoss("Rubik").terms(matrices(part))] == [0, 1]
    signed = matrices(symverify.read_presentation("B9").standard.images)
    natural = signed[:, :9, :9] - signed[:, :9, 9:]
    assert PresentationLoss("B9")(natural) == 0
    assert PresentationLoss("B9")(natural * natural.det()[:, None, None]) == 1  # it loses -1
    assert PresentationLoss("S30")(-torch.ones(29, 1, 1)) == 1


def test_any_basis_and_complex_numbers():
    basis = torch.randn(5, 5, dtype=torch.complex128, generator=torch.Generator().manual_seed(0))
    exact = matrices(symverify.read_presentation("A5").standard.images).to(basis.dtype)
    assert PresentationLoss(A5)(basis @ exact @ basis.inverse()) < 1e-20
    for turns, is_faithful in ((1, True), (5, True), (2, False), (3, False)):
        root = torch.tensor([[2j * torch.pi * turns / 12]]).exp()
        assert (PresentationLoss("Z12")(root) < 1e-9) == is_faithful


def test_an_infinite_group_in_each_orientation():
    a, b = torch.tensor([[1.0, 1], [0, 1]]), torch.tensor([[2.0, 0], [0, 1]])
    loss = PresentationLoss(BAUMSLAG_SOLITAR)
    assert not loss.is_complete and loss.guards == ["a != 1", "b != 1"]
    assert "a quotient may pass" in repr(loss)
    assert loss({"b": b, "a": a}) < 1e-10 < 0.1 < loss([a.T, b.T])
    assert PresentationLoss(BAUMSLAG_SOLITAR, orientation="row")([a.T, b.T]) < 1e-10
    assert PresentationLoss(BAUMSLAG_SOLITAR, bind={"a": "y"})({"x": b, "y": a}) < 1e-10


def test_singular_matrices_are_no_group_and_keep_a_finite_gradient():
    for text in (BAUMSLAG_SOLITAR, "<a, b | [a,b]>"):
        operators = torch.zeros(2, 3, 3, requires_grad=True)
        (cost := PresentationLoss(text)(operators)).backward()
        assert 1 <= cost < 10 and operators.grad.isfinite().all()


def test_monoids_and_tables():
    loss = PresentationLoss(FLIP_FLOP)
    assert loss.is_complete and loss(matrices([[0, 0], [1, 1]])) == 0
    assert [x.item() for x in loss.terms(matrices([[0, 0], [0, 0]]))] == [0, 1]
    assert PresentationLoss(FLIP_FLOP, orientation="row")(matrices([[0, 0], [1, 1]])) > 1
    assert not PresentationLoss("Monoid<a, b | a*b = b*a>").is_complete
    table = (np.arange(4)[:, None] + np.arange(4)) % 4
    assert PresentationLoss(table)(matrices(table)) < 1e-20
    assert PresentationLoss(table)(matrices(table[[0, 2, 0, 2]])) == pytest.approx(1)


def test_a_huge_power_is_not_expanded():
    loss, shift = PresentationLoss(f"<a | a^{3 * 2**60}>"), matrices([1, 2, 0])
    assert [x.item() for x in loss.terms(shift)] == [0, 1]


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    ("text", "unitary"), [(A5, False), (A5, True), (BAUMSLAG_SOLITAR, False), (FLIP_FLOP, False)]
)
def test_gradients(text, unitary, dtype):
    noise = torch.randn(2, 2, 2, dtype=dtype, generator=torch.Generator().manual_seed(0))
    operators, loss = torch.eye(2) + 0.1 * noise, PresentationLoss(text, unitary=unitary)
    assert loss.terms(operators)[1] > 0
    assert torch.autograd.gradcheck(loss, operators.requires_grad_())


def test_formats_and_devices():
    loss, exact = PresentationLoss("S3"), matrices([[1, 0, 2], [0, 2, 1]])
    for dtype in (torch.bfloat16, torch.float16, torch.int64, torch.bool):
        assert loss(exact.to(dtype)) == 0
    soft = exact.float().softmax(-2)
    with torch.autocast("cpu"):
        cast = loss(soft)
    assert cast == loss(soft) == loss(torch.nn.ParameterDict({"s2": soft[1], "s1": soft[0]}))
    assert loss(soft.to("meta")).device.type == "meta"


@pytest.mark.parametrize(
    ("operators", "cause"),
    [
        (torch.ones(3, 2, 2), "3 operators"),
        (torch.ones(2, 2, 3), "square"),
        ([torch.eye(2), torch.eye(3)], "one shape"),
        (np.ones((2, 2, 2)), "Torch matrices"),
        (torch.ones(2), "Torch matrices"),
    ],
)
def test_bad_operators(operators, cause):
    with pytest.raises(InputError, match=cause):
        PresentationLoss("S3")(operators)
