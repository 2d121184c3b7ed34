"""The pictures in a report on a sequence model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from symverify.errors import printable
from symverify.render.digest import shorten
from symverify.render.drawing import COLOURS, PLAIN_TEXT
from symverify.render.figures import Gallery, plot, svg
from symverify.subjects.sequences.findings import Failure, Tracking
from symverify.subjects.sequences.wording import state_name

_DRAWN_STATES = 8
_DRAWN_TRANSITIONS = 24
_RADIUS = 0.19  # of a state, on a circle of radius 1
_BEND = 0.16
_PLOTTED_TOKENS = 2_000


def tracking_figures(tracking: Tracking, gallery: Gallery) -> dict[str, str]:
    pictures: dict[str, str] = {}
    states = len(tracking.outputs)
    if states <= _DRAWN_STATES and 0 < states * len(tracking.moves) <= _DRAWN_TRANSITIONS:
        caption = "The machine. Each state shows its output, and the shaded one is the start."
        pictures |= gallery.make("The machine's picture", lambda _: {caption: _machine(tracking)})
    if failure := tracking.failure:
        about = (
            "The margin by which the right logit leads, along the failing word, and its median over "
            "random words. Below 0 the output is wrong."
        )
        pictures |= gallery.make("The plot of margins", lambda _: {about: _margins(failure)})
    return pictures


@rc_context(PLAIN_TEXT)
def _machine(tracking: Tracking) -> str:
    states = len(tracking.outputs)
    figure = Figure(figsize=(4.4, 4.4))
    axes = figure.add_subplot(aspect="equal")
    axes.set_axis_off()
    points = np.empty(states, complex)
    points[_walk(tracking.moves)] = -np.exp(-2j * np.pi * np.arange(states) / states)
    axes.set(xlim=(-1.75, 1.75), ylim=np.array([-1, 1]) * (np.abs(points.imag).max() + 0.7))
    circles = [
        Circle(_xy(point), _RADIUS, fc="white" if state else "#ffe9a8", ec="#333333", zorder=3)
        for state, point in enumerate(points)
    ]
    for state, circle in enumerate(circles):
        axes.add_patch(circle)
        label = f"{state_name(state)}\n{tracking.outputs[state]}"
        axes.text(*_xy(points[state]), label, ha="center", va="center", fontsize=9, zorder=4)
    edges = defaultdict(list)
    for token, targets in enumerate(tracking.moves):
        for source, target in enumerate(targets):
            edges[source, target].append(token)
    for (source, target), tokens in edges.items():
        start, end = points[source], points[target]
        if source == target:
            place, bend = start * 1.56, 2.2
            start, end = (start * (1 + _RADIUS * np.exp(turn)) for turn in (-0.5j, 0.5j))
        else:  # the label is a third of the way along the arc, clear of where long edges cross
            place, bend = start + (end - start) * (1 / 3 - 4j / 9 * _BEND), _BEND
        colour = "#333333" if tokens[1:] else COLOURS[tokens[0] % len(COLOURS)]
        arrow = FancyArrowPatch(
            _xy(start), _xy(end), connectionstyle=f"arc3,rad={bend}", arrowstyle="-|>",
            mutation_scale=11, color=colour, shrinkA=0, shrinkB=0,
        )  # fmt: skip
        if source != target:
            arrow.set(patchA=circles[source], patchB=circles[target])
        axes.add_patch(arrow)
        names = shorten(printable(", ".join(tracking.names[token] for token in tokens)), 16)
        box = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none"}
        axes.text(*_xy(place), names, ha="center", va="center", fontsize=8, color=colour, bbox=box)
    return svg(figure)


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _walk(moves: Sequence[Sequence[int]]) -> list[int]:
    """The states depth first, so that a cycle goes round the circle."""
    order, waiting = [], [0]
    while waiting:
        if (state := waiting.pop()) not in order:
            order.append(state)
            waiting += [targets[state] for targets in reversed(moves)]
    return order


def _margins(failure: Failure) -> str:
    figure, axes = plot("tokens read", "margin")
    starts = np.arange(0, len(failure.margins), -(-len(failure.margins) // _PLOTTED_TOKENS))
    lines = (
        (failure.typical_margins, "a typical word", COLOURS[0], "dashed"),
        (failure.margins, "the failing word", COLOURS[1], "solid"),
    )
    for margins, label, colour, dashes in lines:
        least = np.minimum.reduceat(margins, starts)
        marker = "." if len(starts) == 1 else None
        axes.plot(starts + 1, least, color=colour, linestyle=dashes, marker=marker, label=label)
    axes.axhline(0, color="#888888", linewidth=0.8)
    axes.plot(failure.place, failure.margins[failure.place - 1], "X", color=COLOURS[1])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return svg(figure)
