"""What needs a GPU. These are skipped without one."""

from itertools import product

import numpy as np
import pytest
import sample_modules
import torch
from support import DATA, S4, matrices

import symverify

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("name", ["S4", "M11", "S30"])
def test_train_and_verify(name, cli):
    assert cli("train", name, "--device", "cuda", "-o", "model.safetensors").status == 0
    assert cli("verify", "model.safetensors", "-p", name).status == 0


def test_modules_and_tensors_on_the_device():
    ours, theirs = symverify.train("S3", device="cuda").model, sample_modules.Emitter()
    theirs.load_state_dict(torch.load(DATA / "s3.pt"))
    for module in (ours, theirs.cuda()):
        assert symverify.verify(module, "S3", command_noise=0.1, depth=10)
        assert symverify.derive(module, "(A C)").length == 3
    assert symverify.verify(ours.controller, "S3")
    assert symverify.verify(theirs, "S3", controller="mlp")
    assert symverify.verify(ours.operators(), "S3")
    assert symverify.prove_equivariance(1 + torch.eye(3).cuda(), ours)
    assert ours.run(["s1"], torch.arange(3.0).cuda()).round().tolist() == [1, 0, 2]


def test_training_data_on_the_device():
    states, commands = torch.rand(50, 3).cuda(), torch.zeros(50).long().cuda()
    examples = symverify.Examples.of(states, commands, states.roll(1, -1))
    assert symverify.verify(symverify.train(data=examples, device="cuda").model, "Z3")


def test_conservation_on_the_device():
    inputs = torch.ones(1, 2).cuda(), torch.ones(1, 1).cuda()
    flow = symverify.Flow().cuda()
    assert symverify.prove_conservation(flow, inputs, non_negative=True, rounding="float32")
    commands = torch.eye(2).cuda()
    assert symverify.prove_conservation(sample_modules.Emitter().cuda(), commands)
    assert (
        symverify.prove_conservation(sample_modules.WrongAxis().cuda(), commands).verdict
        == "refuted"
    )
    indexed = sample_modules.Formula(lambda x, _: x[:, [2, 0, 1]] + x.new_zeros(3)).cuda()
    assert symverify.prove_conservation(indexed, torch.ones(1, 3).cuda())


def test_the_exact_executor_and_the_embeddings():
    exact, state = symverify.export(S4).cuda(), torch.arange(4.0).cuda()
    assert exact.run(["op1", "op2"], state).tolist() == [1, 2, 0, 3]
    assert exact(state, torch.tensor(0).cuda()).tolist() == [1, 0, 2, 3]
    assert symverify.verify(exact, "S4")
    log = symverify.LogEmbedding().cuda()
    assert log.decode(log.multiply(log(1847), log(392))).item() == pytest.approx(724_024)


@pytest.fixture(params=["float64", "float32", "tf32", "bfloat16", "float16"])
def dtype(request):
    torch.set_float32_matmul_precision("high" if request.param == "tf32" else "highest")
    yield request.param
    torch.set_float32_matmul_precision("highest")


def test_tensor_cores_stay_within_the_drift_bound(dtype):
    storage, random = getattr(torch, dtype.replace("tf32", "float32")), np.random.default_rng(0)
    for slots, leak in product((8, 64, 256), (0, 1e-12, 1e-7, 1e-4)):
        rows = [random.permutation(slots) for _ in range(3)]
        stored = matrices(rows, leak)
        bound = symverify.verify(stored, dtype=dtype).drift.bound
        operators = torch.tensor(stored).to("cuda", storage)
        state = torch.tensor(random.uniform(-1, 1, (slots, 512))).to("cuda", storage)
        truth, size = state.double(), state.double().abs().amax(0)
        for depth, command in enumerate(random.integers(3, size=300), 1):
            state, truth = operators[command] @ state, truth[np.argsort(rows[command])]
            error = ((state.double() - truth).abs().amax(0) / size).max().item()
            assert error <= bound(depth), (slots, leak, depth)
