"""Every way to write a machine gives that machine, and what is in doubt is refused."""

import hashlib
import json
from itertools import count, permutations, product

import numpy as np
import pytest

from symverify import InputError
from symverify.budget import Meter
from symverify.subjects.sequences.machine_files import read_machine

# The output is 1 just after the tokens 0, 1. Swapping tokens, states or axes changes it.
ENDS = {"start": 0, "next": [[1, 0], [1, 2], [1, 0]], "output": [0, 0, 1]}
BY_NAME = {
    "start": "none",
    "next": {
        "both": {"b": "none", "a": "one"},
        "none": {"b": "none", "a": "one"},
        "one": {"a": "one", "b": "both"},
    },
    "output": {"none": False, "one": False, "both": True},
}
EDGES = """s0 -> s0 [label="1"]; s0 -> s1 [label="0"]; s1 -> s1 [label=0]; s1 -> s2 [label="1"];
s2 -> s1 [label="0"]; s2 -> s0 [label="1"];
__start0 [shape=none, label=""]; __start0 -> s0 [label=""];"""
MOORE = f'digraph m {{ s2 [label="s2|1", shape=record]; s0 [label="s0|0"]; s1 [label="s1|0"]; {EDGES} }}'
DFA = f'digraph {{ s0 [label="s0"]; s2 [label="s2", shape=doublecircle]; {EDGES} }}'
DEFAULTS = f"digraph {{ rankdir=LR; node [shape=doublecircle] s2 // accepts\n node [shape=circle] {EDGES} }}"
MEALY = """digraph m { p -> p [label="1/0"]; p -> q [label="0/0"]; q -> q [label="0 / 0"];
q -> p [label="1/1"]; __start0 -> p; }"""
ELEMENTS = list(permutations(range(3)))
S3 = [[ELEMENTS.index(tuple(b[x] for x in a)) for b in ELEMENTS] for a in ELEMENTS]


def read(given, names=(), tokens=None):
    return read_machine(given, names, tokens, Meter())


def outputs(machine, words):
    return machine.outputs[machine.states_along(np.array(words))].tolist()


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def assert_is_ends(machine):
    words = list(product(range(2), repeat=6))
    assert outputs(machine, words) == [
        [int(word[:end][-2:] == (0, 1)) for end in range(1, 7)] for word in words
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [("m.json", json.dumps(ENDS)), *(("m.dot", text) for text in (MOORE, DFA, DEFAULTS, MEALY))],
)
def test_files(tmp_path, name, text):
    machine, names, [source] = read(saved(tmp_path, name, text))
    assert_is_ends(machine)
    assert (names, source.sha256) == (None, hashlib.sha256(text.encode()).hexdigest())


def test_values():
    assert_is_ends(read({key: np.array(value) for key, value in ENDS.items()})[0])
    assert_is_ends(read(lambda last, token: (1 - token, last and token), tokens=2)[0])
    step = {"start": "", "step": lambda last, token: (str(token), (last, token) == ("0", 1))}
    assert_is_ends(read(step, ["x", "y"])[0])


def test_names_put_named_tokens_in_order():
    machine, names, _ = read(BY_NAME, ["a", "b"])
    assert_is_ends(machine)
    assert names == ("a", "b")
    assert outputs(read(BY_NAME, ["b", "a"])[0], [[1, 0, 1]]) == [[0, 1, 0]]


def test_a_table_multiplies_from_left_to_right(tmp_path):
    words = list(product(range(6), repeat=3))
    expected = [[a, S3[a][b], S3[S3[a][b]][c]] for a, b, c in words]
    assert outputs(read(S3)[0], words) == expected
    order = [4, 2, 5, 0, 1, 3]
    for labels, names in (("012345", ()), ("eabcdf", tuple("eabcdf"))):
        rows = [["*", *(labels[b] for b in order)]]
        rows += [[labels[a], *(labels[S3[a][b]] for b in order)] for a in order]
        path = saved(tmp_path, "t.csv", "\n".join(map(",".join, rows)))
        assert outputs(read(path, names)[0], words) == expected


def test_a_table_needs_no_identity_and_may_be_large():
    assert outputs(read([[0, 0], [1, 1]])[0], [[1, 0, 0], [0, 1, 1]]) == [[1, 1, 1], [0, 0, 0]]
    machine = read(np.add.outer(np.arange(120), np.arange(120)) % 120)[0]
    assert (len(machine.outputs), outputs(machine, [[119, 5, 60]])) == (120, [[119, 4, 64]])


@pytest.mark.parametrize(
    ("given", "names", "cause"),
    [
        (ENDS | {"accept": [1]}, (), "'accept' is not read"),
        ({"next": ENDS["next"]}, (), "lacks start, output"),
        (ENDS | {"next": [[1, 0], [1], [1, 0]]}, (), "state 1 has no transition for the token 1"),
        (ENDS | {"next": [[1, 0], [1, -1], [1, 0]]}, (), "goes to -1"),
        (ENDS | {"next": [[1, 1, 1], [0, 2, 0]]}, (), "next has nothing for the states 2"),
        (ENDS | {"output": [0, 0, 0.5]}, (), "no class number"),
        (ENDS | {"output": {0: 0, "0": 1, 1: 0, 2: 1}}, (), "a key twice"),
        (ENDS | {"start": 3}, (), "the start, 3,"),
        (ENDS, ("1", "0"), "another order"),
        (ENDS, ("a",), "has 2 tokens"),
        (BY_NAME, (), "model's order with"),
        (BY_NAME, ("a", "c"), "lacks b"),
        ([["*", 0], [0, 0], [1, 1]], (), "no row or column is missing"),
        ([[1, 2], [2, 1]], (), "do not count from 0"),
        (lambda state, token: state ^ token, ("a", "b"), "must return"),
        (lambda state, token: (state, token), (), "how many tokens"),
        (lambda state, token: ([state], token), ("a",), "not a list"),
        (lambda state, token: (1 / state, token), ("a",), "ZeroDivisionError"),
        (lambda state, _, calls=count(): (state, next(calls)), ("a",), "two answers"),  # noqa: B008
        (lambda state, token: (500 * state + token, 0), tuple(map(str, range(500))), "over 2,097"),
    ],
)
def test_refused_values(given, names, cause):
    with pytest.raises(InputError, match=cause):
        read(given, names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MOORE[:-2], "cut off"),
        (MOORE.replace("__start0 ->", "s1 ->"), "0 starts"),
        (MOORE.replace("s1|0", "s1"), "no output is given for s1"),
        (MOORE.replace("s2|1", "s2|o1"), "no class number"),
        (MOORE.replace("record", "doublecircle"), "also accepting"),
        (MOORE.replace("[label=0]", "[label=1]"), "given twice"),
        (MOORE.replace("[label=0]", "[label=0, dir=back]"), "dir is not read"),
        (MOORE.replace("s0 -> s0", 's0 [label="s0|1"] s0 -> s0'), "labelled twice"),
        (DFA.replace("doublecircle", "circle"), "has no output"),
        (MEALY.replace("1/1", "1/1:0.5"), "no class number"),
    ],
)
def test_refused_dot(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"m\.dot: .*{cause}"):
        read(saved(tmp_path, "m.dot", text))
