"""The pictures in a report on matrices in any basis."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np

from symverify.budget import Meter
from symverify.operators.stored import Stored
from symverify.render.digest import shorten
from symverify.render.drawing import COLOURS
from symverify.render.figures import Gallery, heatmap, plot, reserve_heatmaps, svg
from symverify.subjects.matrices.norms import Matrices

LEGEND = "The size of each entry: white is 0, and black the largest in its picture."
_MARKERS = "ox+s^v"


def _scaled(matrix: Matrices) -> str:
    return heatmap(matrix / (np.abs(matrix).max() or 1))


def basis_figures(
    stored: Stored,
    names: Sequence[str],
    basis: Matrices | None,
    exact: Matrices | None,
    gallery: Gallery,
) -> dict[str, dict[str, str]]:
    """Each matrix as it is stored, in the new `basis`, and as the `exact` one is there."""

    def draw(index: int, meter: Meter) -> dict[str, str]:
        reserve_heatmaps(stored.shape[1], meter)
        matrix = stored.matrix(index)
        pictures = {"your basis": _scaled(matrix)}
        if basis is not None and exact is not None:
            pictures["new basis"] = _scaled(np.linalg.solve(basis, matrix @ basis))
            pictures["exact blocks"] = _scaled(exact[index])
        return pictures

    return gallery.of_operators((name, partial(draw, index)) for index, name in enumerate(names))


def eigenvalue_figure(stored: Stored, names: Sequence[str], gallery: Gallery) -> dict[str, str]:
    def draw(meter: Meter) -> dict[str, str]:
        figure, axes = plot("real part", "imaginary part")
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 121))
        axes.plot(circle.real, circle.imag, color="gray", linewidth=0.7)
        for index, (marker, name, colour) in enumerate(zip(_MARKERS, names, cycle(COLOURS))):
            meter.expect(10 * stored.shape[1] ** 3, "finding eigenvalues")
            values = np.unique(np.linalg.eigvals(stored.matrix(index).astype(complex)).round(3))
            label = " " + shorten(name, 20).replace("$", r"\$")
            axes.plot(values.real, values.imag, marker, mfc="none", color=colour, label=label)
        axes.set_aspect("equal")
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        which = f"first {len(_MARKERS)}" if len(names) > len(_MARKERS) else "stored"
        return {f"Eigenvalues of the {which} matrices, and the unit circle.": svg(figure)}

    return gallery.make("The plot of the eigenvalues", draw) if names else {}
