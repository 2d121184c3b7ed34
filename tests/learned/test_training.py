import numpy as np
import pytest
import torch
from support import S4, matrices

import symverify
from symverify import Examples, InputError, train, verify


def examples(operators, size=400, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    states, commands = (
        10 * random.random((size, operators.shape[1])),
        np.arange(size) % len(operators),
    )
    after = np.einsum("eij,ej->ei", operators[commands], states)
    return [part + noise * random.normal(size=part.shape) for part in (states, after)], commands


def fitted(operators, **settings):
    (states, after), commands = examples(operators, **settings)
    return train(data=Examples.of(states, commands, after))


@pytest.mark.parametrize("name", ["Z3", "S3", "S4", "D6", "S10", "S30", "M11", "Rubik"])
def test_library_entries_converge_to_their_action(name):
    for seed in range(3):
        run = train(name, seed=seed)
        assert run.converged
        assert run.leak < 1e-6
    expected = symverify.read_presentation(name).standard.images
    assert run.model.operators().argmax(dim=1).tolist() == expected.tolist()


@pytest.mark.parametrize("constraint", ["column", "row", "sinkhorn", "hard"])
def test_a_saved_model_is_whole(constraint, tmp_path):
    model = train("M11", constraint=constraint).model
    symverify.save_model(model, path := tmp_path / "model.safetensors")
    assert torch.equal(symverify.load_model(path).operators(), model.operators())
    assert verify(path, "M11")


def test_the_seed_decides_the_bytes_and_nothing_else(tmp_path):
    before = torch.get_rng_state()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        symverify.save_model(train("S3", seed=seed).model, tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(("size", "noise"), [(3, 0), (30, 0.05), (400, 1.0), (30_000, 1.0)])
def test_few_or_noisy_examples(size, noise):
    run = fitted(matrices(S4), size=size, noise=noise)
    assert run.converged
    assert verify(run.model, "S4")


@pytest.mark.parametrize("blur", [0.03, 0.3])
def test_blur_in_the_data_is_not_rounded_away(blur):
    run = fitted(matrices(S4, blur))
    assert "do not follow a permutation" in run.problem
    assert verify(run.model).verdict == "refuted"


def test_examples_that_do_not_decide():
    same = np.ones((20, 3))
    assert "apart" in train(data=Examples.of(same, [0] * 20, same)).problem
    assert "max_steps" in train("S4", max_steps=2).problem


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x1,x2,x3,command,y1,y2,y3", "{0},{1},{2},{c},{3},{4},{5}"),
        (",Action,A,B,C,next_C,next_B,next_A", "{i},{c},{0},{1},{2},{5},{4},{3}"),
        ("My run\n\nY1;Y2;Y3;X1;X2;X3;CMD", "{3};{4};{5};{0};{1};{2};{c}"),
        ("", "{0}\t{1}\t{2}\t{c}\t{3}\t{4}\t{5}"),
    ],
)
def test_tables_of_examples(header, row, tmp_path):
    (states, after), _ = examples(matrices([[1, 2, 0]]), size=12)
    lines = [row.format(*x, *y, c="shift", i=i) for i, (x, y) in enumerate(zip(states, after))]
    text = "\r\n".join([header, *lines])
    (path := tmp_path / "data.csv").write_text(text.replace(".", ",") if ";" in row else text)
    (operator,) = verify(train(data=path).model).operators
    assert (operator.name, operator.images) == ("shift", [1, 2, 0])


def test_npz_examples_and_their_errors(tmp_path):
    (states, after), commands = examples(matrices(S4))
    path, one_hot = tmp_path / "data.npz", np.eye(3)[commands]
    np.savez(path, state=states, command=one_hot, next_state=after, names=["AB", "BC", "CD"])
    assert train(data=path).model.names == ("AB", "BC", "CD")
    states[7, 1] = np.nan
    np.savez(path, state=states, command=commands, next_state=after)
    with pytest.raises(InputError, match=r"data\.npz: example 8 has NaN"):
        train(data=path)
    with pytest.raises(InputError, match="device"):
        train("S3", device="abacus")


def test_the_executor_follows_words_in_order():
    executor, operators = symverify.Executor(), torch.tensor(matrices(S4))
    words, state = torch.tensor([[0, 1], [1, 0]]), torch.tensor([10.0, 20, 30, 40])
    assert executor.run(operators, words, state).tolist() == [[20, 30, 10, 40], [30, 10, 20, 40]]
    assert torch.equal(executor.compose(operators, words)[0], operators[1] @ operators[0])
    assert not list(executor.parameters())


def test_constraints():
    logits = torch.randn(2, 4, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    for constraint, axes in (
        (symverify.ColumnSoftmax(), [1]), (symverify.RowSoftmax(), [2]), (symverify.Sinkhorn(), [1, 2]),
    ):  # fmt: skip
        assert all(
            torch.allclose(constraint(logits).sum(axis), torch.ones(2, 4), atol=1e-4)
            for axis in axes
        )
    hard = symverify.StraightThrough()(logits)
    assert set(hard.flatten().tolist()) == {0, 1}
    assert torch.autograd.grad(hard[0, 0, 0], logits)[0].any()


def test_remarks_and_stray_spellings(tmp_path):
    (states, after), _ = examples(matrices([[1, 0]]), size=12)
    names = ["Swap", "swap."] + ["swap"] * 10
    rows = (f"{x[0]},{x[1]},{name},{y[0]},{y[1]},seen" for x, name, y in zip(states, names, after))
    (path := tmp_path / "data.csv").write_text("\n".join(["x1,x2,command,y1,y2,remark", *rows]))
    assert train(data=path).model.names == ("swap",)
