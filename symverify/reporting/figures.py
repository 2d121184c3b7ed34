"""The pictures in an HTML report, each as a data URI. None needs colour to be read."""

import base64
import io
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from symverify.algebra import graphs
from symverify.algebra.growth import growth
from symverify.budget import Meter
from symverify.errors import InputError, OutOfBudget
from symverify.floats.drift import NO_LIMIT
from symverify.proofs.drift import Drift
from symverify.reporting.drawing import COLOURS, draw_graph, image_bytes
from symverify.reporting.report import Report

LEAK_DECADES = 12
_PIXELS = 200
_DRAWN_NODES = 200
_DRAWN_SLOTS = 64
_WALKED_ELEMENTS = 5_000_000


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _svg(figure: Figure) -> str:
    return _uri(image_bytes(figure, "svg"), "svg+xml")


def heatmap(darkness: NDArray[Any]) -> str:
    """One pixel for each entry. Large matrices keep each block's darkest, so no fault fades."""
    starts = np.arange(0, len(darkness), -(-len(darkness) // _PIXELS))
    pooled = np.maximum.reduceat(np.maximum.reduceat(darkness, starts, axis=0), starts, axis=1)
    metadata: Any = {"Software": None}
    imsave(stream := io.BytesIO(), pooled, cmap="gray_r", vmin=0, vmax=1, metadata=metadata)
    return _uri(stream.getvalue(), "png")


def leak_map(error: NDArray[Any]) -> str:
    return heatmap(1 + np.log10(np.maximum(np.abs(error), 1e-30)) / LEAK_DECADES)


def group_figures(report: Report) -> list[tuple[str, str]]:
    """The caption and picture of the Cayley graph, or else the Schreier graph, and the growth."""
    if report.group is None:
        return []
    action, figures = report.action, []
    order = int(report.group.order[:12])
    with suppress(InputError, OutOfBudget):
        if order <= _DRAWN_NODES:
            graph = graphs.cayley_graph(action, False, graphs.ball(action.images, None, Meter()))
            caption = "The Cayley graph: a node for each element, an edge for each command."
            figures.append((caption, _svg(draw_graph(graph, inches=5))))
        elif action.degree <= _DRAWN_SLOTS:
            caption = (
                "The Cayley graph is too large to draw. This is where each command moves each slot."
            )
            figures.append(
                (caption, _svg(draw_graph(graphs.schreier_graph(action, False), inches=5)))
            )
        if order <= _WALKED_ELEMENTS:
            layers = growth(action.images, order, Meter())
            figure, axes = _plot("commands in a shortest word", "elements")
            axes.stairs(layers, np.arange(len(layers) + 1) - 0.5, fill=True, color=COLOURS[0])
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(integer=True))
            figures.append((f"Growth. The diameter is {len(layers) - 1:,}.", _svg(figure)))
    return figures


def drift_figure(drift: Drift) -> str | None:
    if drift.bound(NO_LIMIT) == 0:
        return None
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
