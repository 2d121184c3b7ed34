import io
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from support import DATA, S4, follow, matrices

import symverify
from symverify.learned.executor_files import writer_for

M11 = symverify.read_presentation("M11").standard
DENSE = torch.tensor(matrices(M11.images))
STATE = torch.randn(5, 11, generator=torch.Generator().manual_seed(0))
COMMAND = torch.tensor([1, 0, 1, 1, 0])
EXPECTED = symverify.Executor()(DENSE[COMMAND], STATE)


@pytest.mark.parametrize(
    "name", ["float64", "float32", "bfloat16", "float16", "float8_e4m3fn", "uint16", "int64"]
)
def test_every_bit_survives(name):
    dtype, executor = getattr(torch, name), symverify.export(M11)
    raw = torch.randint(
        256, (11, dtype.itemsize), dtype=torch.uint8, generator=torch.Generator().manual_seed(1)
    )
    word = np.random.default_rng(0).choice(["a", "b"], 1001).tolist()
    result = executor.run(word, raw.view(dtype)[:, 0]).contiguous().view(torch.uint8).view(11, -1)
    assert torch.equal(result[follow(word, dict(zip(M11.names, M11.images)))], raw)


def test_words_in_batches_agree_with_the_dense_executor():
    executor = symverify.export(DENSE, presentation="M11")
    for length in (0, 1, 2, 7):
        words = torch.randint(2, (5, length), generator=torch.Generator().manual_seed(length))
        assert torch.equal(
            executor.run(words, STATE), symverify.Executor().run(DENSE, words, STATE)
        )
    with pytest.raises(IndexError):
        executor(STATE, -COMMAND)
    with pytest.raises(IndexError):
        symverify.Executor().run(DENSE, -COMMAND, STATE)


def test_each_file_runs(cli):
    np.save("m11.npy", matrices(M11.images, 1e-4))
    for extension in ("safetensors", "pt2", "onnx"):
        assert cli("export", "m11.npy", "-p", "M11", "-o", f"exact.{extension}").status == 0
    assert torch.equal(symverify.load_executor("exact.safetensors")(STATE, COMMAND), EXPECTED)
    assert torch.equal(torch.export.load("exact.pt2").module()(STATE, COMMAND), EXPECTED)
    inputs = {"state": STATE.numpy(), "command": COMMAND.numpy()}
    assert np.array_equal(onnxruntime.InferenceSession("exact.onnx").run(None, inputs)[0], EXPECTED)
    for command in (-1, -2, 2):
        with pytest.raises(Exception, match="out of data bounds"):
            wrong = inputs | {"command": np.full(5, command)}
            onnxruntime.InferenceSession("exact.onnx").run(None, wrong)
    assert symverify.verify("exact.safetensors", "M11").safe_depth == 10**15


def test_what_does_not_verify_is_not_exported(cli):
    np.save("quotient.npy", matrices([S4[0], S4[1], S4[0]]))
    assert cli("export", "quotient.npy", "-p", "S4", "-o", "x.onnx").status == 1
    assert cli("export", "quotient.npy", "--max-seconds", "1e-9", "-o", "x.onnx").status == 3
    assert not Path("x.onnx").exists()


def test_the_articles_s3_is_exact_after_a_million_commands():
    executor = symverify.export(DATA / "s3.pt", controller="mlp")
    assert executor.run(torch.arange(10**6) % 2, torch.tensor([10.0, 20, 30])).tolist() == [
        30,
        10,
        20,
    ]


@pytest.mark.parametrize("features", [(3,), (1,), (11,), (2, 4)])
@pytest.mark.filterwarnings("error:a state of shape")
def test_states_may_have_features_after_the_slots(features):
    executor = symverify.export(M11)
    state = torch.randn(5, 11, *features, generator=torch.Generator().manual_seed(0))
    expected = torch.einsum("bij,bj...->bi...", DENSE[COMMAND].float(), state)
    assert torch.equal(executor(state, COMMAND), expected)
    assert torch.equal(executor.run(COMMAND[:, None], state), expected)
    assert torch.equal(executor(state[0], COMMAND[0], axis=0), expected[0])

    program = writer_for("x.pt2")(executor, "float32", len(features))
    assert torch.equal(torch.export.load(io.BytesIO(program)).module()(state, COMMAND), expected)
    graph = writer_for("x.onnx")(executor, "float32", len(features))
    onnx.checker.check_model(graph, full_check=True)
    inputs = {"state": state.numpy(), "command": COMMAND.numpy()}
    assert np.array_equal(onnxruntime.InferenceSession(graph).run(None, inputs)[0], expected)


def test_a_shape_with_two_readings_ends_in_the_slots_unless_the_axis_is_given():
    executor, command = symverify.export(M11), torch.arange(11) % 2
    state = torch.randn(11, 11, 11, generator=torch.Generator().manual_seed(0))
    with pytest.warns(UserWarning, match="axis=1"):
        last = executor(state, command)
    assert torch.equal(last, symverify.Executor()(DENSE[command].float(), state))
    assert torch.equal(executor(state, command, axis=-1), last)
    assert torch.equal(executor(state, command, axis=1), DENSE[command].float() @ state)
    for axis, cause in ((3, "no axis 3"), (0, "5 slots")):
        with pytest.raises(symverify.InputError, match=cause):
            executor(STATE, COMMAND, axis=axis)


def test_feature_axes_on_the_command_line(cli):
    np.save("m11.npy", matrices(M11.images))
    assert cli("export", "m11.npy", "--feature-axes", 1, "-o", "x.pt2").status == 0
    result = torch.export.load("x.pt2").module()(STATE[..., None].repeat(1, 1, 3), COMMAND)
    assert torch.equal(result[..., 2], EXPECTED)
    assert cli("export", "m11.npy", "--feature-axes", 1, "-o", "x.safetensors").status == 2
