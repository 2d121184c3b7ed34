from random import Random

import numpy as np
import pytest
from forging import document
from two_generators import FORMS, swap_and_cycle, text

from symverify import read_presentation, verify
from symverify.algebra.cosets import word_subgroups
from symverify.algebra.cosets.consequences import Consequences
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import is_identity
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.checker.recheck import recheck


@pytest.mark.parametrize(
    ("form", "n"),
    [
        ("Coxeter-Moser", 12),
        ("Coxeter-Moser", 25),
        ("Moore", 16),
        ("inverses", 15),
        ("central power", 13),
        ("no braid", 12),
        ("alternating", 13),
        ("alternating", 14),
        ("signed", 9),
    ],
)
def test_it_is_proved_and_confirmed(form, n):
    operators, relations = FORMS[form](n)
    report = verify(operators, text(operators, relations))
    assert report.verdict == "proved"
    assert "words" in report.claims_of("presents")[0].evidence
    assert recheck(document(report)).status == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a*b)^11", "(a*b)^22"),
        ("(a*b)^11", "a^2"),
        ("(a*b)^11", "(a*b)^33"),
    ],
)
def test_a_weakened_relator_gives_no_proof(old, new, monkeypatch):
    monkeypatch.setattr(word_subgroups, "_STEPS", (20_000,))
    operators, relations = swap_and_cycle(12)
    relations[relations.index(old)] = new
    meter = Meter()
    relators = normalise(read_presentation(text(operators, relations)), meter)
    action = Action(tuple(operators), np.array(list(operators.values())))
    order = generate(action.images, meter).order
    assert word_subgroups.descend_by_words(relators, action, order, meter) is None


def test_exactly_the_trivial_words_follow():
    presentation, meter = read_presentation("<a,b | a^2, b^3, (ab)^4>"), Meter()
    action = Action(("a", "b"), np.array([[1, 0, 2, 3], [0, 2, 3, 1]]))
    known = Consequences(normalise(presentation, meter), meter)
    random, answers = Random(0), set()
    for _ in range(40):
        word = tuple(random.choices(range(4), k=random.randint(1, 9))) * random.randint(1, 4)
        trivial = is_identity(action.evaluate(known.relators.word(word)))
        assert known.follows(word, 20_000) == trivial
        answers.add(trivial)
    assert answers == {True, False}
