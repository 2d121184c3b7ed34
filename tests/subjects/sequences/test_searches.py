"""Failures that uniform words miss, in models with a cell and with none."""

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from symverify import InputError, failing_words, verify

PARITY = {"start": 0, "next": [[0, 1], [1, 0]], "output": [0, 1]}


class Spoiled(nn.Module):
    """Parity by a running sum, but wrong at the end of one phrase."""

    def __init__(self, phrase):
        super().__init__()
        self.phrase = torch.tensor(phrase)

    def forward(self, tokens):
        padded = nn.functional.pad(tokens, (len(self.phrase) - 1, 0), value=-1)
        is_spoiled = (padded.unfold(1, len(self.phrase), 1) == self.phrase).all(-1)
        return nn.functional.one_hot((tokens.cumsum(1) + is_spoiled) % 2, 2).float()


def test_the_shortest_failure_of_a_model_with_no_state():
    phrase = [1, 0, 0, 1, 1, 1, 0, 1, 0]
    report = verify(Spoiled(phrase), kind="recurrent", machine=PARITY)
    assert (report.verdict, report.safe_depth) == ("refuted", 0)
    assert (report.tracking.failing_word, report.tracking.is_shortest) == (phrase, True)
    assert (report.tracking.failure.expected, report.tracking.failure.actual) == (1, 0)


def test_runs_prove_nothing():
    report = verify(
        Spoiled([1, 0] * 20 + [0]), kind="recurrent", machine=PARITY, depth=4, max_seconds=1
    )
    assert (report.verdict, report.claims[0].reason) == ("unknown", "unsupported")


def test_failing_words_are_a_data_set():
    model = Spoiled([0] * 30)
    found = failing_words(model, PARITY, count=8)
    assert len(found) == 8
    assert all(word[-30:] == [0] * 30 for word in found.words)
    tokens, labels = next(iter(DataLoader(found, batch_size=8)))
    assert torch.equal(labels, tokens.cumsum(1) % 2)
    assert (model(tokens).argmax(-1) != labels).any(1).all()
    assert not failing_words(model, PARITY, longest=12).words
    with pytest.raises(InputError, match="count"):
        failing_words(model, PARITY, count=0)


def test_tied_logits_that_give_the_right_label_hide_no_shorter_failure():
    class Tied(nn.Module):
        def forward(self, tokens):
            ending = 64 * tokens.roll(2, 1) + 8 * tokens.roll(1, 1) + tokens
            is_wrong = (ending == 0o765) & (torch.arange(tokens.shape[1]) > 1)
            return nn.functional.one_hot(is_wrong.long(), 2) * is_wrong[..., None] * 1e-30

    constant = {"start": 0, "next": [[0] * 8], "output": [0]}
    tracking = verify(Tied(), kind="recurrent", machine=constant).tracking
    assert (tracking.failing_word, tracking.is_shortest) == ([7, 6, 5], True)
