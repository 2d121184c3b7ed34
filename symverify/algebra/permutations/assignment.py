"""The assignment problem: the permutation that collects the most from a matrix of scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.permutations.images import Images, identity, invert, is_permutation


def clear_winner(scores: NDArray[Any]) -> Images | None:
    """The columns' maxima, if each is strict and they form a permutation. Then none is as good."""
    images = scores.argmax(axis=0)
    strict = np.count_nonzero(scores == scores.max(axis=0)) == len(scores)
    return images if strict and is_permutation(images) else None


def best_assignment(scores: NDArray[Any]) -> Images:
    """The `images` with the greatest sum of `scores[images[j], j]`."""
    if (images := clear_winner(scores)) is not None:
        return images
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(scores.T, maximize=True)[1]


def runner_up_margin(scores: NDArray[Any], images: Images) -> Any:
    """How much less than `images` the next best permutation collects; exact on Fractions.

    Any other permutation passes rows round cycles of columns, so this is the cheapest cycle.
    """
    slots = identity(len(images))
    cost = scores[images, slots] - scores[images]
    cost[slots, slots] = np.inf
    cheapest_swap = (cost + cost.T).min()
    if len(images) < 3 or 0 <= cheapest_swap <= 3 * cost.min():
        return cheapest_swap
    for via in slots:
        cost = np.minimum(cost, cost[:, via, None] + cost[via])
        if cost.diagonal().min() < 0:
            break
    return cost.diagonal().min()


def potentials(scores: NDArray[Any], images: Images, margin: Any) -> NDArray[Any]:
    """A number to take from each row, after which `images` is the clear winner; exact on Fractions.

    They are shortest paths (Bellman and Ford) once each step gives up a share of the `margin`, so
    small that every cycle stays positive.
    """
    slots = identity(len(images))
    cost = scores[images, slots] - scores[images] - margin / (2 * len(images))
    cost[slots, slots] = 0
    distances = cost.min(axis=0)
    for _ in slots:
        before, distances = distances, (distances[:, None] + cost).min(axis=0)
        if (distances == before).all():
            break
    return distances[invert(images)]
