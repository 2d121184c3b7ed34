"""The pictures in an HTML report, each as a data URI. None needs colour to be read."""

import base64
import io
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave
from numpy.typing import NDArray

from symverify.budget import Budget, Meter, skipped
from symverify.errors import InputError, OutOfBudget
from symverify.render.digest import shorten
from symverify.render.drawing import image_bytes

Draw = Callable[[Meter], dict[str, str]]

_LEAK_DECADES = 2  # from the tolerance to white, and to black
_LEAST = 1e-30
_PIXELS = 128
_HEATMAPS = 8
_HEATMAP_BYTES = 48  # for each entry: three matrices as they are decoded, and two in float64
# Figures take at most this share of the job's time again, and never more than these.
_TIME_SHARE = 0.5
_LARGEST = Budget(seconds=10, megabytes=256)
_MOST_CHARACTERS = 900_000


class Gallery:
    """Makes a report's figures within its budget, and keeps a note on each that does not fit."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        seconds = _TIME_SHARE * settings.get("max_seconds", Budget.seconds)
        megabytes = settings.get("max_megabytes", Budget.megabytes)
        self._meter = Meter(
            Budget(min(seconds, _LARGEST.seconds), min(megabytes, _LARGEST.megabytes))
        )
        self._characters = 0
        self.notes: list[str] = []

    def make(self, what: str, draw: Draw) -> dict[str, str]:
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

    def of_operators(self, wanted: Iterable[tuple[str, Draw]]) -> dict[str, dict[str, str]]:
        """The pictures of the first few operators, by name."""
        made = (
            (name, self.make(f"The picture of {shorten(name, 60)}", draw))
            for name, draw in islice(wanted, _HEATMAPS)
        )
        return {name: pictures for name, pictures in made if pictures}


def reserve_heatmaps(slots: int, meter: Meter) -> None:
    meter.reserve(_HEATMAP_BYTES * slots**2, "drawing an operator")


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def svg(figure: Figure) -> str:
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


def leak_map(error: NDArray[Any], tolerance: float) -> str:
    """On a log scale that depends on `tolerance` alone, which is mid grey."""

    def darkness(size: NDArray[Any]) -> Any:
        decades = np.log10(np.maximum(size, _LEAST**2)) - np.log10(max(tolerance, _LEAST))
        return 0.5 + decades / (2 * _LEAK_DECADES)

    return heatmap(error, darkness)


def leak_scale(tolerance: float) -> tuple[str, str, str]:
    """What white, grey and black stand for in a `leak_map`."""
    middle, span = max(tolerance, _LEAST), 10**_LEAK_DECADES
    return (
        f"{middle / span:g} or less",
        f"{tolerance:g}, the tolerance",
        f"{middle * span:g} or more",
    )


def plot(across: str, up: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.4, 3))
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
