import pytest

import symverify
from symverify.algebra.characters.actions import coset_actions
from symverify.algebra.permutations.group import generate
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.budget import Meter


def actions(text):
    given = symverify.read_presentation(text)
    found = list(coset_actions(normalise(given, Meter()), 2**12, Meter()))
    for own in found:
        assert Action(given.generators, own.images).satisfies(given.relations)
        assert generate(own.images, Meter()).order == own.order
    return found


@pytest.mark.parametrize(
    ("text", "order", "points"),
    [
        ("<a, b | a^2, b^3, (a*b)^5>", 60, 12),
        ("<a, b | a^8, a^4 = b^2, b^-1*a*b*a>", 16, 16),
        ("<a, b, c | a^2, b^2, c^2, (a*b)^3, (b*c)^4, (a*c)^2>", 48, 14),
    ],
)
def test_a_finite_group_ends_with_a_small_faithful_action(text, order, points):
    last = actions(text)[-1]
    assert last.is_whole and last.order == order and last.images.shape[1] <= points


def test_an_infinite_group_is_never_whole():
    assert not any(own.is_whole for own in actions("<a, b, c | a^2, b^2, (a*c)^2, c^2>"))
