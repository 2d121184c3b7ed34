"""Inputs and brute-force oracles that share no code with symverify."""

from pathlib import Path

import numpy as np
from hypothesis import strategies as st

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
S3 = [[1, 0, 2], [0, 2, 1]]
S4 = [[1, 0, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]]


def matrices(images, leak=0.0, seed=0, dtype=np.float32):
    """Column-stochastic matrices that lose about `leak` from each column of the permutations."""
    exact = np.array([np.eye(len(row))[:, row] for row in images])
    noise = np.random.default_rng(seed).random(exact.shape)
    return ((1 - leak) * exact + leak * noise / noise.sum(axis=1, keepdims=True)).astype(dtype)


def distances(generators):
    """Every product of the generators, with the length of its shortest word."""
    found = {tuple(range(len(generators[0]))): 0}
    queue = list(found)
    for element in queue:
        for generator in generators:
            product = tuple(generator[slot] for slot in element)
            if product not in found:
                found[product] = found[element] + 1
                queue.append(product)
    return found


def follow(word, generators):
    """The images of a word of names, in which `name^-1` is an inverse."""
    images = np.arange(len(next(iter(generators.values()))))
    for letter in word:
        step = np.array(generators[letter.removesuffix("^-1")])
        images = (np.argsort(step) if letter.endswith("^-1") else step)[images]
    return images.tolist()


def verdict(report, kind):
    verdicts = [claim.verdict for claim in report.claims if claim.kind == kind]
    return max(verdicts, key=["proved", "unknown", "refuted"].index, default="absent")


@st.composite
def generator_sets(draw, most_slots=7, most=3):
    """Random permutations, often of a few slots each, so that many groups are not giants."""
    slots = draw(st.integers(3, most_slots))
    rows = []
    for _ in range(draw(st.integers(1, most))):
        moved = draw(st.lists(st.integers(0, slots - 1), unique=True, min_size=2))
        image = dict(zip(moved, draw(st.permutations(moved))))
        rows.append([image.get(slot, slot) for slot in range(slots)])
    return rows
