import io
import json
import pickle
from argparse import Namespace
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from support import DATA, S3, matrices
from torch import nn

from symverify import InputError, verify
from symverify.operators.read import read_operators
from symverify.settings import Reading

PAIR = [[1, 2, 0], [1, 0, 2]]
STACK = matrices(PAIR, 1e-5)
TENSOR = torch.tensor(STACK)


def images(source, **options):
    report = verify(source, **options)
    assert report.claims[0].verdict == "proved"
    return [operator.images for operator in report.operators]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = [nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 9)]
        self.controller, self.dropout = nn.Sequential(*sizes), nn.Dropout()

    def forward(self, command):
        print("noise on standard output")
        return self.dropout(self.controller(command)).view(-1, 3, 3).softmax(1)


@pytest.mark.parametrize(
    ("name", "write", "options"),
    [
        ("a.npy", lambda p: np.save(p, STACK), {}),
        ("a.npy", lambda p: np.save(p, STACK.astype(">f8")), {}),
        ("a.npy", lambda p: np.save(p, STACK.transpose(1, 2, 0)), {"axis": -1}),
        ("a.npy", lambda p: np.save(p, np.log(STACK)), {"logits": True}),
        ("a.npy", lambda p: np.save(p, PAIR), {}),
        ("a.npz", lambda p: np.savez_compressed(p, z=STACK[0], a=STACK[1]), {}),
        ("a.npz", lambda p: np.savez(p, ops=STACK, loss=0.1), {"key": "ops"}),
        ("a.safetensors", lambda p: save_file({"s10": TENSOR[1], "s2": TENSOR[0]}, p), {}),
        ("a.safetensors", lambda p: save_file({"ops": TENSOR.bfloat16()}, p), {}),
        ("a.pt", lambda p: torch.save(TENSOR.half(), p), {}),
        ("a.pt", lambda p: torch.save(list(TENSOR), p), {}),
        (
            "a.pt",
            lambda p: torch.save({"state_dict": {"_orig_mod.mix": TENSOR}}, p),
            {"key": "mix"},
        ),
        (
            "a.pt",
            lambda p: torch.save({"epoch": 3, "args": Namespace(), "model": {"m": TENSOR}}, p),
            {},
        ),
        ("a.JSON", lambda p: p.write_text(json.dumps(STACK.tolist())), {}),
        ("a.json", lambda p: p.write_text('{"r": "(1,2,3)", "s": [1, 0, 2]}'), {}),
        (
            "a.json",
            lambda p: p.write_text(json.dumps({"central_state": [], "generators": PAIR})),
            {},
        ),
        ("a.txt", lambda p: p.write_text("Moves\r\n\r\nr = (1, 2, 3)\r\ns: (1 2) # swap\r\n"), {}),
        ("a.txt", lambda p: p.write_text("(0 1 2)\n(2)(0 1)"), {}),
        ("a.txt", lambda p: p.write_text("r = [1, 2, 0]\ns = [1, 0, 2]"), {}),
        ("a.txt", lambda p: p.write_text("1 2 0\n1 0 2"), {}),
        ("a.g", lambda p: p.write_text("G := Group([ (1,2,\n3), (1,2) ]);"), {}),
        (
            "a.gap",
            lambda p: p.write_text("s:=(1,2);\nr:=(1,2,3);\nGen:=[\nr,s\n];\nip:=[[1],[2]];"),
            {},
        ),
    ],
)
def test_formats(name, write, options, tmp_path):
    write(tmp_path / name)
    assert images(tmp_path / name, **options) == PAIR


@pytest.mark.parametrize(
    "text",
    [
        "0,0,1\n1,0,0\n0,1,0\n",
        ",0,1,2\n0,0,0,1\n1,1,0,0\n2,0,1,0\n",
        "0,1,2\n0,0,1\n1,0,0\n0,1,0",
        "\ufeffShift, run 3\r\n\r\n;A;B;C\r\nA;0,0;0,0;1,0\r\nB;1,0;0;0\r\n;;;\r\nC;0;1,0;0\r\n",
        ",C,B,A\nA,1,0,0\nB,0,0,1\nC,0,1,0\n",
        "# saved\n0e0 0e0 1e0\n1e0 0e0 0e0\n0e0 1e0 0e0\n",
        'sep=,\n"0,0","0,0","1,0",\n"1,0","0,0","0,0",\n"0,0","1,0","0,0",\n',
        "0\t0\t1\n1\t0\t0\n0\t1\t0",
    ],
)
def test_tables(text, tmp_path):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    assert images(tmp_path / "m.csv") == PAIR[:1]


def test_objects_and_several_files():
    assert images(TENSOR) == images(dict(zip("ab", TENSOR))) == images(["(1,2,3)", "(1,2)"]) == PAIR
    assert [op.name for op in verify([DATA / "ab.csv", DATA / "bc.csv"], "S3").operators] == [
        "ab",
        "bc",
    ]


def test_networks(capsys):
    assert (
        images(DATA / "s3.pt", controller="mlp")
        == images(DATA / "wrapped.pt", controller="mlp")
        == S3
    )
    assert images(DATA / "wrapped.pt", model=f"{__file__}:Net") == S3
    (net := Net()).load_state_dict(torch.load(DATA / "s3.pt"))
    assert images(net) == S3
    assert net.dropout.training
    assert not capsys.readouterr().out


def test_exact_input_is_never_made_dense():
    operators = read_operators(["(1,60000)"], Reading())
    assert (operators.matrices, operators.images.shape) == (None, (1, 60_000))


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npy", b"", "empty"),
        ("a.npy", npy_header((2, 3, 3)), "cut off"),
        ("a.npy", npy_header((10**6, 10**6)), "limit"),
        ("a.npz", b"PK\x03\x04", "cut off"),
        ("a.safetensors", b"\x40\0\0\0\0\0\0\0{", "cut off"),
        ("a.pt", b"PK\x03\x04", "cut off"),
        ("a.json", b"[[1, NaN], [0, 1]]", "NaN"),
        ("a.json", b"[[1, 1e999], [0, 1]]", "infinity"),
        ("a.json", b"[[1.0, 0], [0]]", "differ"),
        ("a.json", b"[[1.5, 0, 0], [0, 1, 0]]", "square"),
        ("a.json", b'{"a": [1, 0], "a": [0, 1]}', "twice"),
        ("a.json", b"[2, 3, 0]", "both 0 and 3"),
        ("a.json", b'{"a": [1, 0], "b": [0, 1, 2]}', "slots"),
        ("a.json", b"[" * 10**5, "nests"),
        ("a.json", b"{}", "no operators"),
        ("a.txt", b"(1,2)(2,3)", "twice"),
        ("a.txt", b"(1,2000000000)", "limit"),
        ("a.txt", b"a = (1,2)\nb = (1,x)", "did not expect"),
        ("a.txt", b"a = (1,2)\nb = (1,3", "did not expect"),
        ("a.csv", b"1,0,0\n0,1\n0,0,1", "line 2"),
        ("a.csv", b"1,0,0\n0,x,0\n0,0,1", "line 2, column 2"),
        ("a.csv", b"\xff\xfe1", "UTF-8"),
        ("a.csv", b"1,0\n#DIV/0!,1\n0,1", "line 2, column 1"),
        ("a.xlsx", b"x", "format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_file_and_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"(?s){name}: .*{cause}"):
        verify(tmp_path / name)


def test_pickles_are_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    torch.save({"weights": Trap()}, tmp_path / "a.pt")
    (tmp_path / "b.pt").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "c.npy", np.array([Trap()]))
    for name in ("a.pt", "b.pt", "c.npy"):
        with pytest.raises(InputError):
            verify(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@given(st.text('()[]{},;:=" \t\n01239.-eab#', max_size=40), st.sampled_from(["txt", "csv", "json"]))
def test_any_text_is_read_or_refused(tmp_path, text, extension):
    (path := tmp_path / f"a.{extension}").write_text(text)
    with suppress(InputError):
        assert read_operators(path, Reading()).slots


def test_a_checkpoint_that_was_saved_on_a_gpu():
    assert b"cuda:0" in (DATA / "cuda.pt").read_bytes()
    assert verify(DATA / "cuda.pt", "S3")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("twice.npy", np.save),
        ("twice.npz", np.savez),
        ("twice.pt", lambda file, x: torch.save(torch.tensor(x), file)),
        (
            "legacy.pt",
            lambda file, x: torch.save(torch.tensor(x), file, _use_new_zipfile_serialization=False),
        ),
    ],
)
def test_a_file_that_was_saved_to_twice_is_refused(name, save, tmp_path):
    with (tmp_path / name).open("wb") as file:
        save(file, STACK[0])
        file.flush()
        assert images(tmp_path / name) == PAIR[:1]
        save(file, STACK[1])
    with pytest.raises(InputError, match="would go unread"):
        verify(tmp_path / name)


@pytest.mark.parametrize(
    "given",
    [
        {"a": TENSOR[0], "transposed": True},
        {"ops": {"a": PAIR[0], "inverse": 1}},
        {"a": TENSOR[0], "config": {"layout": {"orientation": "row"}}},
        {"a": TENSOR[0], "args": Namespace(row_major=True)},
    ],
)
def test_a_convention_beside_the_operators_is_refused(given):
    with pytest.raises(InputError, match="may change what the numbers mean"):
        verify(given)


def test_a_convention_in_the_metadata_is_refused_and_other_words_are_not(tmp_path):
    path = tmp_path / "ops.safetensors"
    save_file({"ops": TENSOR}, path, {"format": "pt", "base": "gpt2"})
    assert images(path) == PAIR
    save_file({"ops": TENSOR}, path, {"orientation": "row"})
    with pytest.raises(InputError, match="'orientation' may change"):
        verify(path)


def test_cycles_in_any_mapping_take_its_degree():
    assert images({"a": "(1,2)", "degree": 4}) == [[1, 0, 2, 3]]
    assert images({"ops": {"a": "(1,2)"}, "slots": 3}) == [[1, 0, 2]]
    assert not verify({"ops": {"a": "(1,2)", "n": 4}}, interval_system=True)


@pytest.mark.parametrize(
    ("extension", "first", "second"),
    [("txt", "(0 1 2)", "(1 3)"), ("json", '"(0 1 2)"', '"(1 3)"'), ("json", "[1,1,3]", "[2,1,1]")],
)
def test_no_file_is_numbered_by_a_guess_that_another_contradicts(
    extension, first, second, tmp_path
):
    paths = [tmp_path / f"{name}.{extension}" for name in "ab"]
    for path, text in zip(paths, (first, second)):
        path.write_text(text)
    with pytest.raises(InputError, match=r"b\.\w+ alone would count from"):
        verify(paths, kind="function")


def test_files_that_show_their_numbering_may_differ_in_it(tmp_path):
    np.save(tmp_path / "a.npy", PAIR[0])
    np.save(tmp_path / "b.npy", np.add(PAIR[1], 1))
    assert images([tmp_path / "a.npy", tmp_path / "b.npy"]) == PAIR


def test_masked_entries_are_refused():
    assert images(np.ma.array(STACK)) == PAIR
    with pytest.raises(InputError, match="masked"):
        verify(np.ma.masked_greater(STACK, 0.5))


def test_the_labels_of_a_data_frame_are_never_dropped_if_they_matter():
    frame = pytest.importorskip("pandas").DataFrame
    for labels in (None, list("ABC"), ["red", "green", "blue"]):
        assert images(frame(STACK[0], labels, labels)) == PAIR[:1]
    for table in (frame(STACK[0], list("BAC"), list("ABC")), frame(PAIR, ["turn", "swap"])):
        with pytest.raises(InputError, match="labels"):
            verify(table)


def test_a_whole_number_that_scales_the_operators_is_refused():
    assert images({"ops": TENSOR, "scale": 1, "layers": 2}) == PAIR
    with pytest.raises(InputError, match="also holds scale"):
        verify({"ops": {"a": TENSOR[0]}, "scale": 2})
