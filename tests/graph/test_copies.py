"""Writes to weights are undone wherever their copies are kept."""

import tempfile

import pytest
import torch
from torch import nn

from symverify.graph.capture import copies
from symverify.graph.capture.real_calls import call
from symverify.graph.capture.snapshot import reserved, storage_of
from symverify.graph.nodes import raw_bytes


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(copies, "MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(copies, "_PIECE_ENTRIES", 4)


def test_each_copy_notices_and_undoes_a_write_to_its_last_entry():
    tensors = [
        torch.arange(30.0).view(1, 5, 6),
        torch.arange(60).view(6, 10).t()[1::2],
        torch.arange(9, dtype=torch.bfloat16),
        torch.tensor([torch.nan, 1]),
        torch.tensor(True),
        torch.tensor([1j, 2j]).conj(),
    ]
    store, before = copies.Copies(), [repr(tensor) for tensor in tensors]
    kept = list(map(store.of, tensors))
    for tensor, copy in zip(tensors, kept):
        assert isinstance(copy, copies._InFile) and not copy.differs()
        tensor[(-1,) * tensor.ndim] = 0
        assert copy.differs()
        copy.put_back()
    assert [repr(tensor) for tensor in tensors] == before


@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.parametrize("through", ["data", "numpy", "an earlier array"])
def test_a_call_leaves_the_weights_as_they_were(through, has_room, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path if has_room else tmp_path / "missing"))
    layer = nn.Linear(3, 5)
    earlier = layer.weight.detach().numpy() if through == "an earlier array" else None

    def write(module, _):
        weight = module.weight.data
        target = weight.numpy() if through == "numpy" else weight if earlier is None else earlier
        target[-1] = 0

    layer.register_forward_pre_hook(write)
    before, place = raw_bytes(layer.weight), layer.weight.data_ptr()
    assert call(layer, (torch.ones(3),))[-1] == layer.bias[-1]
    assert (raw_bytes(layer.weight), layer.weight.data_ptr()) == (before, place)


def test_a_reserved_storage_is_freed_and_its_name_is_not_reused():
    tensor = torch.ones(4)
    name, reservation = storage_of(tensor), reserved(tensor)
    del tensor
    assert reservation.expired()
    assert name not in map(storage_of, [torch.ones(4) for _ in range(1000)])
