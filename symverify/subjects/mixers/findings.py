"""The report on mixing matrices."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from symverify.budget import Meter
from symverify.errors import listing
from symverify.operators.approval import Identity
from symverify.operators.findings import OperatorReport
from symverify.render.page import Figures, Page
from symverify.report import Record

if TYPE_CHECKING:
    from symverify.render.figures import Gallery


class Residuals(Record):
    """How far one matrix's column and row sums are from 1, and its least entry."""

    name: str
    index: int
    columns: float
    rows: float
    least: float


class Mixing(Record):
    """The largest residuals of stochastic matrices, and bounds on any product of `depth` of them.

    `mass` bounds the change in the total. The 1-norm grows by a factor of at most `1 + gain`, and
    the max norm by `1 + max_norm_gain`.
    """

    count: int
    columns: float
    rows: float
    depth: int
    mass: float
    gain: float
    max_norm_gain: float
    worst: list[Residuals]


class MixerReport(OperatorReport):
    mixing: Mixing | None = None

    def identity(self, sha256: str) -> Identity:
        return Identity(sha256, self.settings["kind"], self.slots, [], [], None, self.stored.sha256)

    def _held_to(self) -> Iterator[str]:
        yield f"for the given matrices only, as {self.settings['kind']}"

    def page(self) -> Page:
        facts = list(_facts(self.mixing)) if self.mixing else []
        return replace(super().page(), facts=facts, figures=self._figures)

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.render.figures import heatmap, reserve_heatmaps

        def draw(worst: Residuals, meter: Meter) -> dict[str, str]:
            reserve_heatmaps(self.slots, meter)
            caption = f"columns {worst.columns:.0e}, rows {worst.rows:.0e}"
            return {caption: heatmap(self.stored.matrix(worst.index).astype(float))}

        shown = self.mixing.worst if self.mixing and self.stored.dtype != "exact" else []
        return Figures(gallery.of_operators((worst.name, partial(draw, worst)) for worst in shown))


def _facts(mixing: Mixing) -> Iterator[tuple[str, str]]:
    misses = f"columns miss 1 by {mixing.columns:.2g} and rows by {mixing.rows:.2g}"
    yield "sums", f"over {mixing.count:,} matrices, {misses}"
    worst = (f"{m.name} (columns {m.columns:.1e}, rows {m.rows:.1e})" for m in mixing.worst)
    yield "worst", listing(worst, 5)
    lost = f"lose at most {mixing.mass * 1.05:.2g} of the mass"
    yield (
        "products",
        f"of {mixing.depth:,} {lost}, with a gain of at most 1 + {mixing.gain * 1.05:.2g}",
    )


REPORT = MixerReport
