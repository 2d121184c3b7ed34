"""`--operators`: the report's operators are those that the files really hold."""

import hashlib
import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import sample_modules
import torch
from forging import document, stored_bytes
from safetensors.torch import save_file
from support import DATA, matrices

import symverify
from symverify import verify
from symverify.algebra.notation.cycles import format_cycles
from symverify.checker.recheck import recheck
from symverify.learned.model import OperatorModel

ROWS = [[1, 2, 3, 0], [1, 0, 2, 3]]
CONSTRAINTS = ["column", "row", "sinkhorn", "hard"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stack(rows):
    return matrices(rows, 1e-3)


def named(values):
    return {f"s{number}": value for number, value in enumerate(values, 9)}


def tensors(path, arrays, dtype=None):
    save_file({k: torch.tensor(v, dtype=dtype).contiguous() for k, v in arrays.items()}, path)


def as_json(path, value):
    path.write_text(json.dumps(value, default=np.ndarray.tolist))


def version_2(path, rows):
    with path.open("wb") as stream:
        np.lib.format.write_array(stream, stack(rows), (2, 0))


def cycle_lines(path, rows):
    path.write_text(
        "".join(f"{name} = {format_cycles(row)}\n" for name, row in named(rows).items())
    )


def executor(path, rows):
    symverify.export(named(rows), path)


def network(path, rows, start=0):
    np.savez(path, transitions=stack(rows), start=np.eye(4)[start], readout=np.eye(4, dtype=int))


# The extension, how image lists are written, and the options that read them.
FORMS = {
    "npy": (".npy", lambda path, rows: np.save(path, stack(rows)), {}),
    "version 2": (".npy", version_2, {}),
    "big-endian": (".npy", lambda path, rows: np.save(path, stack(rows).astype(">f8")), {}),
    "fortran": (".npy", lambda path, rows: np.save(path, np.asfortranarray(stack(rows))), {}),
    "booleans": (".npy", lambda path, rows: np.save(path, stack(rows) > 0.5), {}),
    "images": (".npy", np.save, {}),
    "gathers": (".npy", np.save, {"orientation": "row"}),
    "rows": (".npy", lambda path, rows: np.save(path, stack(rows)), {"orientation": "row"}),
    "axis": (".npy", lambda p, rows: np.save(p, stack(rows).transpose(1, 2, 0).copy()), {"axis": -1}),
    "mixers": (".npy", lambda path, rows: np.save(path, stack(rows)), {"kind": "stochastic"}),
    "logits": (".npy", lambda path, rows: np.save(path, np.log(stack(rows))), {"logits": True}),
    "npz": (".npz", lambda path, rows: np.savez_compressed(path, epoch=3, **named(stack(rows))), {}),
    "key": (".npz", lambda p, rows: np.savez(p, a=stack(ROWS), **{"b.c": stack(rows)}), {"key": "c"}),
    "recurrent": (".npz", network, {"kind": "recurrent"}),
    "safetensors": (".safetensors", lambda path, rows: tensors(path, named(stack(rows))), {}),
    "float16": (".safetensors", lambda p, rows: tensors(p, {"a": stack(rows)}, torch.float16), {}),
    "bfloat16": (".safetensors", lambda p, rows: tensors(p, {"a": stack(rows)}, torch.bfloat16), {}),
    "executor": (".safetensors", executor, {}),
    "json": (".json", lambda path, rows: as_json(path, stack(rows)), {}),
    "json images": (".json", lambda path, rows: as_json(path, named(rows)), {}),
    "json cycles": (".json", lambda path, rows: as_json(path, list(map(format_cycles, rows))), {}),
    "generators": (".json", lambda path, rows: as_json(path, {"generators": named(rows)}), {}),
    "cycle lines": (".txt", cycle_lines, {}),
    "image lines": (".csv", lambda path, rows: np.savetxt(path, rows, "%d", ","), {}),
}  # fmt: skip


def borrowing(report, *paths):
    """A recheck of `report` against other files, once it has been given their digests."""
    digests = [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths]
    inputs = [{"name": str(path), "sha256": digest} for path, digest in zip(paths, digests)]
    return recheck(report | {"inputs": inputs}, list(map(Path, paths)))


def on_files(ledger):
    """The status that the comparison with the files alone would give."""
    wrong, skipped = (
        [t for t in texts if "the files" in t] for texts in (ledger.wrong, ledger.skipped)
    )
    return 1 if wrong else 3 if skipped else 0


@pytest.mark.parametrize("form", FORMS)
def test_swapped_extra_missing_and_other_operators_are_caught(form):
    extension, write, options = FORMS[form]
    write(path := Path(f"a{extension}"), ROWS)
    report = document(verify(path, **options))
    ledger = recheck(report, [path])
    assert (on_files(ledger), ledger.status) == (0, 0), ledger.skipped
    for rows in (ROWS[::-1], [*ROWS, ROWS[0]], ROWS[:1], [ROWS[0], [0, 1, 3, 2]]):
        write(path, rows)
        assert "other files" in recheck(report, [path]).wrong[0]
        assert on_files(borrowing(report, path)) == 1, rows


def test_names_their_order_and_the_format_count():
    a, b = stack(ROWS)
    np.savez("good.npz", a=a, b=b)
    report = document(verify("good.npz"))
    for arrays in (
        {"b": a, "a": b},
        {"b": b, "a": a},
        {"a": a, "c": b},
        {"a": a, "b": b.astype(float)},
    ):
        np.savez("other.npz", **arrays)
        assert borrowing(report, "other.npz").status == 1


def test_renamed_and_left_out_operators_are_compared_and_told():
    np.save("three.npy", stack([[1, 0, 2], [1, 2, 0], [0, 2, 1]]))
    report = document(verify("three.npy", "S3", names=["a", "b", "c"], bind={"s1": "a", "s2": "c"}))
    scope = recheck(report, [Path("three.npy")]).scope
    assert "left out: b" in scope
    assert "files: the operators are those of three.npy, read with names ['a', 'b', 'c']" in scope
    for part, key, value in (
        ("specification", "left_out", []),
        ("specification", "left_out", ["b", "d"]),
        ("specification", "left_out", ["a"]),
        ("settings", "names", ["a", "c", "b"]),
        ("settings", "names", ["a", "c"]),
        ("settings", "names", []),
    ):
        assert borrowing(report | {part: report[part] | {key: value}}, "three.npy").status == 1


def test_a_report_that_records_no_renaming_cannot_be_told_from_a_renamed_one():
    np.save("two.npy", stack(ROWS))
    report = document(verify("two.npy", names=["a", "b"]))
    del report["specification"]["left_out"], report["settings"]["names"]
    assert borrowing(report, "two.npy").status == 3
    np.save("two.npy", stack(ROWS[::-1]))
    assert borrowing(report, "two.npy").status == 1


def test_a_report_that_records_neither_its_renaming_nor_its_choice():
    np.save("two.npy", stack(ROWS))
    report = document(verify("two.npy", "Z2", names=["a", "b"], bind={"r": "b"}))
    del report["specification"]["left_out"], report["settings"]["names"]
    assert borrowing(report, "two.npy").status == 3


def test_several_files():
    np.savetxt("a.csv", stack(ROWS)[0], delimiter=",")
    np.save("b.npy", stack(ROWS))
    np.save("c.npy", ROWS[0])
    np.savez("d.npz", last=stack(ROWS)[1])
    paths = list(map(Path, ["a.csv", "b.npy", "c.npy", "d.npz"]))
    report = document(verify(paths))
    assert recheck(report, paths).status == 0
    assert borrowing(report, *paths[:-1]).status == borrowing(report, *paths[::-1]).status == 1


def test_a_recurrent_networks_ends_are_compared():
    network("net.npz", ROWS)
    report = document(verify("net.npz", kind="recurrent"))
    network("net.npz", ROWS, start=1)
    assert borrowing(report, "net.npz").wrong == ["the files: the start differs there"]


def model(constraint, seed, dtype=torch.float32):
    torch.manual_seed(seed)
    built = OperatorModel(["a", "b"], 3, (16, 16), constraint).to(dtype)
    with torch.no_grad():
        built.controller.layers[-1].weight *= 30
    return built


def save_in(form, built):
    """Save a model whole, or its weights or logits alone, and give the options that read it."""
    if form == "model":
        symverify.save_model(built, "a.safetensors")
        return {}
    if form == "weights":
        save_file(built.controller.state_dict(), "a.safetensors")
        return {"controller": "mlp", "constraint": built.constraint_name}
    save_file({"logits": built.controller(torch.eye(2)).detach()}, "a.safetensors")
    return {"logits": True, "constraint": built.constraint_name}


@pytest.mark.parametrize(
    ("form", "orientation"),
    [("model", "column"), *product(["weights", "logits"], ["column", "row"])],
)
@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_operators_are_recomputed_from_weights(constraint, orientation, form):
    options = save_in(form, model(constraint, 0))
    report = document(
        verify("a.safetensors", kind="stochastic", orientation=orientation, **options)
    )
    assert recheck(report, [Path("a.safetensors")]).status == 0
    save_in(form, model(constraint, 1))
    assert borrowing(report, "a.safetensors").status == 1


@pytest.mark.parametrize(("factor", "status"), [(1 + 2e-7, 0), (1 + 5e-5, 3), (1.01, 1)])
def test_an_entry_is_confirmed_only_if_it_is_far_nearer_than_the_worst_rounding(factor, status):
    save_in("model", model("column", 0))
    report = document(verify("a.safetensors", kind="stochastic"))
    scaled = stored_bytes(lambda data: (np.frombuffer(data, "<f4") * np.float32(factor)).tobytes())
    ledger = borrowing(report | {"stored": scaled(report["stored"])}, "a.safetensors")
    assert on_files(ledger) == status


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_honest_models_in_other_formats_are_never_called_wrong(constraint):
    for dtype, statuses in ((torch.float64, {0}), (torch.bfloat16, {3}), (torch.float16, {0, 3})):
        save_in("model", model(constraint, 0, dtype))
        report = document(verify("a.safetensors", kind="stochastic"))
        assert recheck(report, [Path("a.safetensors")]).status in statuses


def test_a_network_that_ran_with_narrow_products_is_not_confirmed():
    save_in("model", model("column", 0))
    report = document(verify("a.safetensors", kind="stochastic"))
    report["settings"]["matmul_precision"] = "bfloat16"
    assert (recheck(report).status, borrowing(report, "a.safetensors").status) == (0, 3)


def test_files_that_it_cannot_read_are_never_confirmed():
    weights = {f"controller.{k.split('.', 1)[1]}": v for k, v in torch.load(DATA / "s3.pt").items()}
    save_file(weights, "class.safetensors")
    Path("labelled.csv").write_text(",A,B\nA,0,1\nB,1,0\n")
    Path("counted.csv").write_text("0,1,2\n1,0,1\n2,1,0\n")
    Path("group.g").write_text("G := Group((1,2), (2,3));")
    jobs = {
        DATA / "s3.pt": {"controller": "mlp"},
        Path("class.safetensors"): {"model": f"{sample_modules.__file__}:Emitter"},
        **{Path(name): {} for name in ("labelled.csv", "counted.csv", "group.g")},
    }
    for path, options in jobs.items():
        ledger = recheck(document(verify(path, **options)), [path])
        assert (ledger.status, "only the SHA-256" in ledger.skipped[0]) == (3, True), path


@pytest.mark.parametrize(
    "extension", [".npy", ".npz", ".safetensors", ".json", ".csv", ".txt", ".pt"]
)
def test_junk_is_never_confirmed(extension):
    report = document(verify(stack(ROWS)))
    for junk in (
        b"",
        b"junk",
        b"\xff" * 99,
        b"{}",
        b"[]",
        b"[[]]",
        b"(1,2",
        b"\x93NUMPY\x01\0\1\0(",
    ):
        (path := Path(f"junk{extension}")).write_bytes(junk)
        assert borrowing(report, path).status in (1, 3), junk


def test_names_do_not_hide_an_operator_of_the_file():
    np.save("two.npy", stack(ROWS))
    np.save("three.npy", stack([*ROWS, ROWS[0]]))
    report = document(verify("two.npy", names=["a", "b"]))
    report["inputs"][0]["sha256"] = hashlib.sha256(Path("three.npy").read_bytes()).hexdigest()
    assert "hold 3 operators" in " ".join(recheck(report, [Path("three.npy")]).wrong)


@pytest.mark.parametrize(
    "content",
    [
        {"a": "(1,2)", "degree": 4},
        {"ops": {"a": "(1,2)", "num_slots": 4}},
        {"generators": ["(1,2)"], "generator_names": ["a"], "n": 4},
    ],
)
def test_cycles_take_the_degree_that_their_file_states(content, cli):
    Path("ops.json").write_text(json.dumps(content))
    assert "on 4 slots" in cli("verify", "ops.json", "--report", "report.json").out
    assert cli("check", "report.json", "--operators", "ops.json").status == 0
