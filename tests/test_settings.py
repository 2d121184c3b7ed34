"""A setting is used, or it is an error."""

import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
from support import DATA, S3, matrices

import symverify
from symverify import InputError, verify
from symverify.subjects.permutations.settings import PermutationSettings

STACK = matrices(S3, 1e-4)
CYCLES = ["(1,2)", "(2,3)"]
TRAINED = DATA / "released" / "model.safetensors"
EXPORTED = DATA / "released" / "executor.safetensors"
RECURRENT = DATA / "released" / "recurrent.npz"


@pytest.mark.parametrize(
    ("operators", "options", "named"),
    [
        (TRAINED, {"model": "nosuch.py:Nope", "logits": True, "axis": 7}, "`axis`, `logits`, `mo"),
        (TRAINED, {"controller": "mlp"}, "controller"),
        (TRAINED, {"constraint": "column"}, "constraint"),
        (TRAINED, {"orientation": "row"}, "orientation"),
        (EXPORTED, {"orientation": "row"}, "orientation"),
        (CYCLES, {"constraint": "sinkhorn"}, "constraint"),
        (CYCLES, {"logits": True}, "logits"),
        (CYCLES, {"axis": 0}, "axis"),
        (CYCLES, {"orientation": "row", "claims": "op1 = (1,2)"}, "orientation"),
        (STACK, {"constraint": "hard"}, "constraint"),
        (DATA / "s3.pt", {"controller": "mlp", "logits": True}, "logits"),
        (DATA / "s3.pt", {"controller": "mlp", "axis": 1}, "axis"),
        (STACK, {"kind": "signed", "mass_tolerance": 0.1}, "mass_tolerance"),
        (STACK, {"kind": "signed", "command_noise": 0}, "command_noise"),
        (STACK, {"kind": "function", "interval_system": True}, "interval_system"),
        (STACK, {"kind": "stochastic", "snap_tolerance": 0.01}, "snap_tolerance"),
        (STACK, {"kind": "stochastic", "claims": "op1 = op2"}, "claim"),
        (STACK, {"inverses": True}, "inverses"),
        (RECURRENT, {"kind": "recurrent", "tolerance": 0.5}, "tolerance"),
        (RECURRENT, {"kind": "recurrent", "controller": "mlp"}, "controller"),
    ],
)
def test_verify_refuses_what_it_would_ignore(operators, options, named):
    with pytest.raises(InputError, match=f"{named}.* no effect"):
        verify(operators, **options)


@pytest.mark.parametrize(
    "job",
    [
        lambda **o: symverify.prove_equivariance(np.eye(3), CYCLES, **o),
        lambda **o: symverify.cayley(CYCLES, **o),
        lambda **o: symverify.derive(CYCLES, "(1,3)", **o),
        lambda **o: symverify.present(CYCLES, **o),
        lambda **o: symverify.group_order(CYCLES, **o),
        lambda **o: symverify.is_member(CYCLES, "(1,3)", **o),
    ],
)
@pytest.mark.parametrize("options", [{"claims": ["op1 = op2"]}, {"depth": 0}, {"logits": True}])
def test_other_jobs_refuse_what_they_would_ignore(job, options):
    assert job(claims=[], depth=None, relations_only=False)
    with pytest.raises(InputError, match="no effect"):
        job(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"relations_only": "false"},
        {"relations_only": 1},
        {"logits": "no"},
        {"depth": True},
        {"depth": 2.5},
        {"axis": "0"},
        {"tolerance": "0.1"},
        {"snap_tolerance": float("nan")},
        {"max_seconds": "3"},
        {"max_megabytes": 0},
        {"names": [1, 2]},
        {"claims": {"op1": "op2"}},
        {"bind": "s1=op1"},
        {"key": ""},
        {"kind": ["signed"]},
    ],
    ids=str,
)
def test_values_of_the_wrong_type_are_refused(options):
    with pytest.raises(InputError, match="must be"):
        verify(STACK, "S3", **options)


def test_the_other_functions_check_types_too():
    for call in (
        lambda: symverify.cayley(CYCLES, inverses="false"),
        lambda: symverify.derive(CYCLES, "(1,3)", inverses="false"),
        lambda: symverify.train("S3", seed="1"),
    ):
        with pytest.raises(InputError, match="must be"):
            call()


def test_an_orientation_is_used_by_any_image_list():
    turn = {"r": "(1,2,3)"}
    assert verify(turn, orientation="row", claims="r = [2,0,1]")
    assert verify(turn, orientation="row", intended={"r": [2, 0, 1]})
    assert symverify.derive(turn, [2, 0, 1], orientation="row").length == 1


def test_a_report_records_only_what_was_used():
    assert not verify(STACK).settings.keys() & {"constraint", "logits", "model", "axis"}
    assert "snap_tolerance" not in verify(STACK, kind="stochastic").settings
    used = verify(np.log(STACK), logits=True, names=["a", "b"]).settings
    assert (used["logits"], used["constraint"], used["names"]) == (True, "column", ["a", "b"])


def test_the_command_line_and_policies_refuse_alike(cli):
    np.save("ops.npy", STACK)
    for arguments in (
        ["verify", "ops.npy", "--as", "stochastic", "--snap-tolerance", "0.01"],
        ["verify", "ops.npy", "--constraint", "column"],
        ["cayley", "ops.npy", "--schreier", "--radius", "1"],
    ):
        result = cli(*arguments)
        assert (result.status, "no effect" in result.err) == (2, True)
    for lines in ('as = "stochastic"\nsnap_tolerance = 0.1', 'constraint = "hard"'):
        Path("symverify.toml").write_text(f'checkpoints = "ops.npy"\n{lines}')
        result = cli("audit")
        assert (result.status, "no effect" in result.err) == (2, True)


@pytest.mark.parametrize("constraint", ["hard", None])
def test_a_constraint_follows_the_orientation(constraint):
    """Down the columns, these logits would give another machine."""
    logits = 30 * torch.tensor([[[3.0, 2, 0], [2, 1, 0], [0, 0.5, 1]]])
    settings = {"kind": "function", "logits": True, "constraint": constraint}
    by_rows = verify(logits, orientation="row", **settings)
    assert by_rows.operators[0].images == logits[0].argmax(1).tolist() == [0, 0, 2]
    logits = logits[:, [1, 0, 2]]
    assert verify(logits, orientation="row", **settings).operators[0].images == [0, 0, 2]
    assert verify(logits, **settings).operators[0].images == [1, 1, 2]


def test_sinkhorn_ends_on_the_axis_that_keeps_the_total():
    logits = 20 * torch.randn(4, 5, 5, generator=torch.Generator().manual_seed(0))
    for orientation in ("column", "row"):
        settings = {"logits": True, "constraint": "sinkhorn", "orientation": orientation}
        assert verify(logits, kind="stochastic", **settings)


@pytest.mark.parametrize(("level", "dtype"), [("high", "tf32"), ("medium", "bfloat16")])
def test_torchs_precision_decides_what_float32_means(level, dtype, tmp_path):
    assert verify(STACK, depth=20)
    torch.set_float32_matmul_precision(level)
    try:
        report = verify(STACK, depth=20)
        stated = verify(STACK, depth=20, dtype="float32")
        wide = verify(STACK.astype(float), depth=20)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert report.drift == verify(STACK, depth=20, dtype=dtype).drift != stated.drift
    assert stated
    assert ("from an input that bfloat16 holds exactly" in report.scope) == (level == "medium")
    assert f"in float32, with Torch's float32 products set to {dtype}" in stated.scope
    assert "matmul_precision" not in json.dumps(wide.settings)


def test_a_message_names_a_setting_as_its_reader_writes_it(cli):
    np.save("ops.npy", np.full((2, 2), 0.5))
    Path("symverify.toml").write_text('checkpoints = "ops.npy"')
    assert verify("ops.npy").notes == ['These operators would fit kind="doubly-stochastic".']
    assert "would fit --as doubly-stochastic." in cli("verify", "ops.npy").out
    cli("audit")
    (note,) = symverify.load_report("symverify-reports/ops.npy.json").notes
    assert note.endswith('kind = "doubly-stochastic".')


@pytest.mark.parametrize("name", symverify.__all__)
def test_public_functions_have_real_signatures(name):
    if inspect.isfunction(function := getattr(symverify, name)):
        signature = inspect.signature(function)
        assert all(p.kind is not p.VAR_KEYWORD for p in signature.parameters.values())
        assert not {"Any", Any} & {p.annotation for p in signature.parameters.values()}


def test_the_functions_that_verify_take_every_setting():
    for function in (verify, symverify.export, symverify.assert_proved):
        taken = inspect.signature(function).parameters
        assert set(PermutationSettings.names_of_fields()) <= taken.keys()
