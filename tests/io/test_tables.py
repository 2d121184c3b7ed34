import gzip
import io
import json
import zipfile

import numpy as np
import pytest

from symverify import InputError, verify
from symverify.learned.example_files import read_examples
from symverify.operators.read import read_operators
from symverify.settings import Reading
from symverify.subjects.permutations.multiplication_tables import read_multiplication_table

SHIFT = [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
NAMED = {"r": [1, 2, 0], "s": [1, 0, 2]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def listed(path):
    operators = read_operators(path, Reading())
    return dict(zip(operators.names, operators.images.tolist()))


@pytest.mark.parametrize(
    "text",
    [
        "name,A,B,C\nr,1,2,0\ns,1,0,2",
        "r,2,3,1\ns,2,1,3",
        "name,C,B,A\nr,0,2,1\ns,2,0,1",
        ",2,0,1\nr,0,1,2\ns,2,1,0",
        "Moves\n\nx3;x1;x2;name\n0;1;2;r\n2;1;0;s",
        "name,C,B,A\n# turns\nr,0,2,1\ns,2,0,1",
    ],
)
def test_rows_have_names_and_columns_go_by_their_labels(text, saved):
    assert listed(saved(text)) == NAMED


def test_a_table_refutes_what_json_does(saved):
    assert not verify(saved("name,A,B,C,D\ns2,1,0,2,3\ns1,0,2,1,3\ns3,0,1,3,2"), "S4")


@pytest.mark.parametrize(
    "text",
    [
        ",B,A,C\nB,0,1,0\nA,0,0,1\nC,1,0,0",
        ",2,1,0\n1,0,0,1\n0,1,0,0\n2,0,1,0",
        "slot,from B,from A,from C\nto A,0,0,1\nto C,1,0,0\nto B,0,1,0",
        ",east,north,west\nnorth,0,0,1\neast,0,1,0\nwest,1,0,0",
        "A,B,C\n0,0,1\n1,0,0\n0,1,0",
    ],
)
def test_matrices_go_by_their_labels(text, saved):
    assert read_operators(saved(text), Reading()).matrices.tolist() == [SHIFT]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("C,B,A\n1,0,0\n0,0,1\n0,1,0", "Label both"),
        ("A,D,B\n1,2,0\n1,0,2", "which slots"),
        ("#REF!,0,2,3\n1,0,2,3\n0,2,1,3", "line 1, column 1: '#REF!'"),
        ("n/a,n/a,n/a\n1,2,0\n1,0,2", "line 1, column 1: 'n/a'"),
        ("1,oops,what\n1,2,0\n1,0,2", "line 1, column 2: 'oops'"),
        ("-,-,-\n1,2,0\n1,0,2", "repeats"),
        ("1,2,0\n1,0,2\n#N/A", "line 3, column 1: '#N/A'"),
        ("1,2,0,n/a\n1,0,2,n/a", "line 1, column 4: 'n/a'"),
        ("r,1,2,0\n#REF!,1,0,2", "line 2, column 1: '#REF!'"),
        ("r,1,2,0\nr,1,0,2", "same name"),
        ("# 2,1,0\n1,2,0\n1,0,2", "commented out"),
        ("r,1,2,0\ns,1,0,2\nTotal,2,2,2", "Total"),
        ("C,B,A\nm,kg,s\n1,2,0", "both look like headers"),
        ('"two\nlines",1,2,0', "quotation mark"),
        ("s1,0,1\ns2,1,0", "one matrix or two"),
    ],
)
def test_no_cell_is_lost(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_operators(saved(text), Reading())


@pytest.mark.parametrize("text", ["#REF!,1\n1,0", "0,1,2\n1,2,0\nn/a,n/a,n/a", "0,1\n1,0\n#N/A"])
def test_lost_products(text, saved):
    with pytest.raises(InputError, match=r"line \d, column 1: .* lost value"):
        read_multiplication_table(saved(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#REF!,2,swap,2,1\n3,4,swap,4,3", "line 1, column 1"),
        ("x1,x2,command,y1,y2\nn/a,n/a,swap,2,1\n3,4,swap,4,3", "line 2, column 1"),
        ("x1,x2,command,y1,y2\n1,2,#REF!,2,1\n3,4,swap,4,3", "line 2, column 3"),
        ("step,x1,x2,command,y1,y2,loss\n1,1,2,swap,2,1,0.5", "4 columns for the state"),
        ("x1,x2,x3,x4,c,y1,y2,y3,y4\n1,two,3,4,go,1,two,3,4", "x2, holds no numbers"),
    ],
)
def test_lost_examples(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_examples(saved(text))


@pytest.mark.parametrize("header", ["B,A,command,next_A,next_B", "B,A,command,A,B"])
def test_examples_go_by_their_labels(header, saved):
    examples = read_examples(saved(f"{header}\n2,1,stay,1,2"))
    assert examples.states.tolist() == examples.next_states.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"generators": [[1, 0], [0, 1]], "generator_names": ["a"]}, "its own name"),
        ({"generators": [[1, 0], [0, 1]], "generator_names": ["a", "a"]}, "its own name"),
        ({"generators": NAMED, "more": [2, 1, 0]}, "more, which is not read"),
        ({**NAMED, "transposed": True}, "'transposed' may change"),
        ({**NAMED, "degree": 4}, "degree is 4"),
    ],
)
def test_json_keys_that_bear_on_the_meaning(document, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_operators(saved(json.dumps(document), "a.json"), Reading())


def test_json_may_state_a_degree(saved):
    assert listed(saved('{"degree": 3, "s": "(1,2)"}', "a.json")) == {"s": [1, 0, 2]}


def packed(member):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(member, "1,0")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "what"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n", "a.pt", "Git LFS"),
        (b"/annex/objects/SHA256E-s4--00.npy\n", "a.npy", "git-annex"),
        (b"\n<!DOCTYPE html>\n<html>", "a.safetensors", "HTML page"),
        (gzip.compress(b"1,0", mtime=0), "a.json", "gzip"),
        (packed("[Content_Types].xml"), "a.csv", "Excel"),
        (packed("a.csv"), "a.csv", "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_called_what_they_are(content, name, what, saved):
    path = saved(content, name)
    for read in (verify, read_examples, lambda path: verify(np.eye(2), path)):
        with pytest.raises(InputError, match=what):
            read(path)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,0\n1,0,2\n0 2 1",
        "1,2,0\n1,0,2\n0;2;1",
        "0 2 1\n1,2,0\n1,0,2",
        "0,2,1\n1 2 0\n1 0 2\n2 1 0",
        "a,1,2,0\nb,1,0,2\nc: (1 2)",
    ],
)
def test_a_row_with_other_separators_is_not_taken_for_a_note(text, tmp_path):
    (path := tmp_path / "ops.csv").write_text(text)
    with pytest.raises(InputError, match="separators differ"):
        verify(path)


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("from\\to,A,B,C\nA,0,1,0\nB,0,0,1\nC,1,0,0", "row", "column"),
        ("source,A,B,C\nA,0,1,0\nB,0,0,1\nC,1,0,0", "row", "column"),
        (",to A,to B,to C\nfrom A,0,1,0\nfrom B,0,0,1\nfrom C,1,0,0", "row", "column"),
        ("to/from,A,B,C\nA,0,0,1\nB,1,0,0\nC,0,1,0", "column", "row"),
        ("from_1,from_2,from_3\n0,0,1\n1,0,0\n0,1,0", "column", "row"),
    ],
)
def test_labels_that_give_a_direction_are_held_to(text, right, wrong, tmp_path):
    (path := tmp_path / "op.csv").write_text(text)
    assert verify(path, orientation=right).operators[0].images == [1, 2, 0]
    assert verify(path, orientation=right, kind="matrix", claims="op1^3 = 1")
    with pytest.raises(InputError, match=f"each {right} is where content comes from"):
        verify(path, orientation=wrong)
