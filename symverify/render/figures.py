"""The pictures in an HTML report, each as a data URI. None needs colour to be read."""

import base64
import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from symverify.algebra.cayley import graphs
from symverify.algebra.cayley.growth import growth
from symverify.budget import Budget, Meter, skipped
from symverify.errors import InputError, OutOfBudget
from symverify.render.drawing import COLOURS, draw_graph, image_bytes
from symverify.render.report import Report
from symverify.subjects.permutations.drift.bounds import NO_LIMIT
from symverify.subjects.permutations.drift.prove import Drift

LEAK_DECADES = 12
_PIXELS = 128
_DRAWN_NODES = 200
_DRAWN_SLOTS = 64
_DRAWN_EDGES = 1_200
_WALKED_ELEMENTS = 5_000_000
_PLOTTED_LAYERS = 1_000
# Figures take at most this share of the job's time again, and never more than these.
_TIME_SHARE = 0.5
_LARGEST = Budget(seconds=10, megabytes=256)
_MOST_CHARACTERS = 900_000


class Gallery:
    """Makes a report's figures within its budget, and keeps a note on each that does not fit."""

    def __init__(self, report: Report) -> None:
        seconds = _TIME_SHARE * report.settings.get("max_seconds", Budget.seconds)
        megabytes = report.settings.get("max_megabytes", Budget.megabytes)
        self._meter = Meter(
            Budget(min(seconds, _LARGEST.seconds), min(megabytes, _LARGEST.megabytes))
        )
        self._characters = 0
        self.notes: list[str] = []

    def make(self, what: str, draw: Callable[[Meter], dict[str, str]]) -> dict[str, str]:
        """The pictures that `draw` gives by caption, or none."""
        try:
            self._meter.tick("drawing")
            pictures = draw(self._meter)
        except (InputError, OutOfBudget):
            budget = self._meter.budget
            reason = f"a report's figures get {budget.seconds:g} s and {budget.megabytes:,} MB."
            self.notes.append(skipped(what, reason))
            return {}
        size = sum(map(len, pictures.values()))
        if self._characters + size > _MOST_CHARACTERS:
            self.notes.append(skipped(what, "it would make the page too large."))
            return {}
        self._characters += size
        return pictures


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _svg(figure: Figure) -> str:
    return _uri(image_bytes(figure, "svg"), "svg+xml")


def heatmap(values: NDArray[Any], darkness: Callable[[Any], Any] = np.asarray) -> str:
    """One pixel for each entry. Large matrices keep each block's largest, so no fault fades."""
    starts = np.arange(0, len(values), -(-len(values) // _PIXELS))
    pooled = np.maximum.reduceat(
        np.maximum.reduceat(np.abs(values), starts, axis=0), starts, axis=1
    )
    metadata: Any = {"Software": None}
    imsave(
        stream := io.BytesIO(), darkness(pooled), cmap="gray_r", vmin=0, vmax=1, metadata=metadata
    )
    return _uri(stream.getvalue(), "png")


def leak_map(error: NDArray[Any]) -> str:
    return heatmap(error, lambda size: 1 + np.log10(np.maximum(size, 1e-30)) / LEAK_DECADES)


def group_figures(report: Report, gallery: Gallery) -> Iterator[tuple[str, str]]:
    """The caption and picture of the Cayley graph, or else the Schreier graph, and the growth."""
    if report.group is None:
        return
    order, commands = int(report.group.order[:12]), len(report.operators)
    degree = len(report.operators[0].images)

    def cayley_graph(meter: Meter) -> dict[str, str]:
        action = report.action
        graph = graphs.cayley_graph(action, False, graphs.ball(action.images, None, meter), meter)
        caption = "The Cayley graph: a node for each element, an edge for each command."
        return {caption: _svg(draw_graph(graph, meter, inches=5))}

    def schreier_graph(meter: Meter) -> dict[str, str]:
        graph = graphs.schreier_graph(report.action, False, meter)
        caption = (
            "The Cayley graph is too large to draw. This is where each command moves each slot."
        )
        return {caption: _svg(draw_graph(graph, meter, inches=5))}

    def layers(meter: Meter) -> dict[str, str]:
        meter.reserve(8 * commands * degree, "walking the Cayley graph")
        return _growth_figure(growth(report.action.images, order, meter))

    if order <= _DRAWN_NODES and order * commands <= _DRAWN_EDGES:
        yield from gallery.make("The Cayley graph", cayley_graph).items()
    elif degree <= _DRAWN_SLOTS and degree * commands <= _DRAWN_EDGES:
        yield from gallery.make("The graph on slots", schreier_graph).items()
    else:
        gallery.notes.append(skipped("The Cayley graph", "it is too large to draw."))
    if order <= _WALKED_ELEMENTS:
        yield from gallery.make("The plot of the growth", layers).items()


def _growth_figure(layers: list[int]) -> dict[str, str]:
    """Where there are very many layers, each step shows the largest of several."""
    starts = np.arange(0, len(layers), -(-len(layers) // _PLOTTED_LAYERS))
    figure, axes = _plot("commands in a shortest word", "elements")
    edges = np.append(starts, len(layers)) - 0.5
    axes.stairs(np.maximum.reduceat(layers, starts), edges, fill=True, color=COLOURS[0])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return {f"Growth. The diameter is {len(layers) - 1:,}.": _svg(figure)}


def drift_figures(report: Report, gallery: Gallery) -> Iterator[tuple[str, str]]:
    if (drift := report.drift) and drift.bound(NO_LIMIT) > 0:
        caption = f"Drift in {drift.dtype}. No word or input can rise above the line."
        yield from gallery.make(
            "The plot of the drift", lambda _: {caption: _drift_plot(drift)}
        ).items()


def _drift_plot(drift: Drift) -> str:
    last = max(10, min(4 * drift.safe_depth, NO_LIMIT), drift.run.curve[-1][0] if drift.run else 0)
    depths = np.unique(np.geomspace(1, last, 80).astype(np.int64)).tolist()
    figure, axes = _plot("commands", "error / max(abs(x))")
    axes.loglog(
        depths, [min(drift.bound(d), 1e3) for d in depths], color=COLOURS[0], label="proved bound"
    )
    if drift.run and drift.run.curve[-1][1] > 0:
        points = np.array([point for point in drift.run.curve if point[1] > 0])
        axes.plot(*points.T, "o", ms=3.5, mfc="white", color=COLOURS[1], label="worst run found")
    axes.axhline(drift.tolerance, color="black", linestyle=":", label="tolerance")
    axes.legend(frameon=False)
    return _svg(figure)


def _plot(across: str, up: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.4, 3))
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
