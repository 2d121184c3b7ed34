"""The pictures in a report on exact operators."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator

from symverify.algebra.cayley import graphs
from symverify.algebra.cayley.growth import growth
from symverify.algebra.words.action import Action
from symverify.budget import Meter, skipped
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.findings import OperatorRecord
from symverify.operators.stored import Stored
from symverify.render.drawing import COLOURS, draw_graph
from symverify.render.figures import (
    Gallery,
    heatmap,
    leak_map,
    leak_scale,
    plot,
    reserve_heatmaps,
    svg,
)
from symverify.render.page import Figures
from symverify.subjects.permutations.drift.record import Drift

_DRAWN_NODES = 200
_DRAWN_SLOTS = 64
_DRAWN_EDGES = 1_200
_WALKED_ELEMENTS = 5_000_000
_PLOTTED_LAYERS = 1_000
_LEGEND = (
    "Columns are where content comes from, and rows where it goes. In the first two pictures white "
    "is 0 and black is 1. The third is their difference, on this log scale, so a good one is pale:"
)


def snap_figures(
    stored: Stored, operators: Sequence[OperatorRecord], tolerance: float, gallery: Gallery
) -> Figures:
    """Learned, snapped and leak for the operators that leak most."""
    slots = stored.shape[-1]

    def draw(index: int, meter: Meter) -> dict[str, str]:
        reserve_heatmaps(slots, meter)
        matrix, record = stored.matrix(index).astype(float), operators[index]
        negative, rows = np.divmod(record.images[:slots], slots)
        snapped = np.zeros((slots, slots), np.int8)
        snapped[rows, np.arange(slots)] = 1 - 2 * negative
        pictures = {"learned": heatmap(matrix), "nearest exact": heatmap(snapped)}
        matrix -= snapped
        return pictures | {f"leak {record.leak:.1e}": leak_map(matrix, tolerance)}

    if stored.dtype == "exact":
        return Figures()
    leakiest = sorted(enumerate(operators), key=lambda item: -item[1].leak)
    maps = gallery.of_operators((record.name, partial(draw, index)) for index, record in leakiest)
    which = f"Those that leak most are shown: {len(maps)} of {len(operators):,}. "
    legend = which * (len(maps) < len(operators)) + _LEGEND
    return Figures(maps, legend=legend, scale=leak_scale(tolerance))


def group_figures(
    action: Action, digits: str, gallery: Gallery, *, on_slots: bool = True
) -> Iterator[tuple[str, str]]:
    """The caption and picture of the Cayley graph, or else the Schreier graph, and the growth."""
    order, (commands, degree) = int(digits[:12]), action.images.shape

    def cayley_graph(meter: Meter) -> dict[str, str]:
        graph = graphs.cayley_graph(action, False, graphs.ball(action.images, None, meter), meter)
        graph = graph if on_slots else graphs.without_images(graph)
        caption = "The Cayley graph: a node for each result that commands can have, an edge for each command."
        return {caption: svg(draw_graph(graph, meter, inches=5))}

    def schreier_graph(meter: Meter) -> dict[str, str]:
        graph = graphs.schreier_graph(action, False, meter)
        caption = (
            "The Cayley graph is too large to draw. This is where each command moves each slot."
        )
        return {caption: svg(draw_graph(graph, meter, inches=5))}

    def layers(meter: Meter) -> dict[str, str]:
        meter.reserve(8 * commands * degree, "walking the Cayley graph")
        return _growth_figure(growth(action.images, order, meter))

    if order <= _DRAWN_NODES and order * commands <= _DRAWN_EDGES:
        yield from gallery.make("The Cayley graph", cayley_graph).items()
    elif on_slots and degree <= _DRAWN_SLOTS and degree * commands <= _DRAWN_EDGES:
        yield from gallery.make("The graph on slots", schreier_graph).items()
    else:
        gallery.notes.append(skipped("The Cayley graph", "it is too large to draw."))
    if order <= _WALKED_ELEMENTS:
        yield from gallery.make("The plot of the growth", layers).items()


def _growth_figure(layers: list[int]) -> dict[str, str]:
    """Where there are very many layers, each step shows the largest of several."""
    starts = np.arange(0, len(layers), -(-len(layers) // _PLOTTED_LAYERS))
    figure, axes = plot("commands in a shortest word", "elements")
    edges = np.append(starts, len(layers)) - 0.5
    axes.stairs(np.maximum.reduceat(layers, starts), edges, fill=True, color=COLOURS[0])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return {
        f"How many elements take each number of commands. The most is {len(layers) - 1:,}.": svg(
            figure
        )
    }


def drift_figures(drift: Drift, gallery: Gallery) -> dict[str, str]:
    if drift.bound(NO_LIMIT) == 0:
        return {}
    caption = f"Error in {drift.dtype} as commands add up. No run can rise above the solid line."
    return gallery.make("The plot of the drift", lambda _: {caption: _drift_plot(drift)})


def _drift_plot(drift: Drift) -> str:
    last = max(10, min(4 * drift.safe_depth, NO_LIMIT), drift.run.curve[-1][0] if drift.run else 0)
    depths = np.unique(np.geomspace(1, last, 80).astype(np.int64)).tolist()
    figure, axes = plot("commands", "error / max(abs(x))")
    axes.loglog(
        depths, [min(drift.bound(d), 1e3) for d in depths], color=COLOURS[0], label="proved bound"
    )
    if drift.run and drift.run.curve[-1][1] > 0:
        points = np.array([point for point in drift.run.curve if point[1] > 0])
        axes.plot(*points.T, "o", ms=3.5, mfc="white", color=COLOURS[1], label="worst run found")
    axes.axhline(drift.tolerance, color="black", linestyle=":", label="tolerance")
    axes.legend(frameon=False)
    return svg(figure)
