import json
from functools import cache
from random import Random

import pytest
from forging import changed, document, passed_off
from two_generators import no_braid, text

from symverify import verify
from symverify.checker.consequences import Consequences
from symverify.checker.recheck import recheck
from symverify.checker.relators import relator_powers


@cache
def honest():
    operators, relations = no_braid(12)
    return json.dumps(document(verify(operators, text(operators, relations))))


@pytest.mark.parametrize(
    ("field", "change", "complaint"),
    [
        ("index", 2, "an index differs"),
        ("lemmas", ["a*b"], "is false"),
        ("lemmas", ["a = a"], "malformed"),
        ("relators", lambda given: [*given, "(x1*x2)^2"], "is false"),
        ("words", lambda given: given[::2] + given[1::2], "is false"),
        ("last_order", "1", "not the order given"),
    ],
)
def test_a_forged_certificate_is_wrong(field, change, complaint):
    report = changed(json.loads(honest()), {f"claims.presents.evidence.{field}": change})
    assert complaint in recheck(report).wrong[0]


S3_BY_WORDS = {
    "words": ["a", "a^b"],
    "index": 1,
    "lemmas": [],
    "relators": ["x1^2", "x2^2", "(x1*x2)^3"],
    "steps": [{"subgroup": ["x1*x2"], "index": 2}],
    "last_order": "3",
}


@pytest.mark.parametrize(
    ("relations", "lemmas", "complaint"),
    [
        ("a^2, b^3, (a*b)^2", [], None),
        ("a^2, b^3, (a*b)^4", [], "an index differs"),
        ("a^2, b^6, (a*b)^2", [], "an index differs"),
        ("a^2, b^6, (a*b)^2", ["b^3"], "does not follow"),
        ("a^4, b^3, b^a*b", [], "does not follow"),
    ],
)
def test_what_holds_for_the_operators_must_follow_from_the_relations(relations, lemmas, complaint):
    report = document(verify({"a": [1, 0, 2], "b": [1, 2, 0]}, f"<a, b | {relations}>"))
    check = recheck(passed_off(report, "presents", **S3_BY_WORDS | {"lemmas": lemmas}))
    assert complaint in check.wrong[0] if complaint else check.status == 0


def test_exactly_the_trivial_words_follow():
    rows = [1, 0, 2, 3], [1, 0, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2]
    powers = relator_powers(["a^2 = 1", "b^3 = 1", "(a*b)^4 = 1"], ["a", "b"])
    known, random, answers = Consequences(powers, lambda: None), Random(0), set()
    for _ in range(200):
        root, exponent = random.choices(range(4), k=random.randint(1, 9)), random.randint(1, 4)
        slots = [0, 1, 2, 3]
        for letter in root * exponent:
            slots = [rows[letter][slot] for slot in slots]
        answers.add(trivial := slots == [0, 1, 2, 3])
        assert known.add_lemma((tuple(root), exponent)) == trivial
    assert answers == {True, False}
