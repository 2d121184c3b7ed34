"""Small sequence models against machines that they nearly follow, held to brute force."""

import numpy as np
import sequence_models as models
import torch

import symverify
from symverify.subjects.sequences.failure import varied_words

EVERY_WORD = 11
LONG_WORDS = (48, 300)
DTYPES = {"float32": 0.6, "float64": 0.2, "float16": 0.1, "bfloat16": 0.1}


def _encoded(random):
    size = random.integers(2, 5)
    after = random.integers(size, size=(size, models.TOKENS))
    after[:, 0] = np.roll(np.arange(size), -1)
    labels = random.integers(models.LABELS, size=size)
    machine = {"start": 0, "next": after.tolist(), "output": labels.tolist()}
    gain, noise = random.uniform(1, 3), random.choice([0, 0.03, 0.1])
    return models.built(lambda: models.Encoded(machine, gain, noise), random.integers(999)), machine


def _by_endings(network, ending):
    """The machine that gives what the network does on the last few tokens alone."""
    words, labels = [()], [0]
    for length in range(1, ending + 1):
        words += map(tuple, (own := models.all_words(length)).tolist())
        labels += network.logits(own)[:, -1].argmax(-1).tolist()
    after = [[words.index((*word, x)[-ending:]) for x in range(models.TOKENS)] for word in words]
    return {"start": 0, "next": after, "output": labels}


def _random(name, random):
    """With the last bias set so that every label is about as likely."""
    model = models.built(models.MODELS[name], random.integers(999))
    scale = random.uniform(0.7, 2)
    for part in model.parameters():
        part.data *= scale
    bias = [part for key, part in model.head.named_parameters() if key.endswith("bias")][-1]
    typical = models.network_of(model).logits(models.all_words(5)).mean((0, 1))
    bias.data -= torch.tensor(typical - typical.mean())
    return model, _by_endings(models.network_of(model), random.integers(1, 6))


def small_cell(random):
    name = "encoded" if random.random() < 0.25 else random.choice(list(models.MODELS))
    model, document = _encoded(random) if name == "encoded" else _random(name, random)
    is_complex = isinstance(model, models.Diagonal | models.PermutedDiagonal)
    dtype = "float32" if is_complex else str(random.choice(list(DTYPES), p=list(DTYPES.values())))
    depth = [None, None, 6, 40][random.integers(4)]
    options = {"machine": document, "depth": depth, "dtype": dtype, "max_seconds": 0.8}
    report = symverify.verify(model, kind="recurrent", **options)
    network = models.network_of(model if is_complex else model.to(getattr(torch, dtype)), dtype)
    machine, found = models.machine_of(document), report.tracking
    shortest = models.shortest_failure(network, machine, EVERY_WORD)
    assert shortest > min(found.safe_depth, EVERY_WORD), f"{name}: {shortest} tokens fail"
    count, length = LONG_WORDS
    if found.safe_depth > EVERY_WORD:
        words = varied_words(models.TOKENS, count, min(length, found.safe_depth), seed=1)
        assert not models.wrong_outputs(network, machine, words).any(), f"{name}: a long word fails"
    if word := found.failing_word:
        assert models.wrong_outputs(network, machine, np.array([word])).any(), f"{name}: {word}"
        assert not found.is_shortest or shortest == min(len(word), EVERY_WORD + 1), name
    failures = [len(word)] if word else []
    failures += [shortest] * int(shortest <= EVERY_WORD)
    holds = not any(depth is None or length <= depth for length in failures)
    return f"cell proved by {found.method or 'nothing'}", report, {"drift": holds}, False
