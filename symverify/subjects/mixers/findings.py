"""The report on mixing matrices."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from symverify.budget import Meter
from symverify.errors import count, listing
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.approval import Identity
from symverify.operators.findings import OperatorReport
from symverify.render.page import Figures, Page
from symverify.report import Record

if TYPE_CHECKING:
    from symverify.render.figures import Gallery

_WORST_NAMED = 3
_LEGEND = (
    "The matrices whose sums are furthest from 1. White is 0 and black is 1. Under each is by how "
    "much its column and row sums miss 1."
)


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
        sizes = (
            f"{count(self.stored.shape[0], 'matrix', 'matrices')} on {count(self.slots, 'slot')}"
        )
        heading = f"{self.title}: {sizes}, {self.settings['orientation']} orientation"
        return replace(super().page(), heading=heading, facts=facts, figures=self._figures)

    def _figures(self, gallery: "Gallery") -> Figures:
        from symverify.render.figures import heatmap, reserve_heatmaps

        def draw(worst: Residuals, meter: Meter) -> dict[str, str]:
            reserve_heatmaps(self.slots, meter)
            caption = f"columns {worst.columns:.0e}, rows {worst.rows:.0e}"
            return {caption: heatmap(self.stored.matrix(worst.index).astype(float))}

        shown = self.mixing.worst if self.mixing and self.stored.dtype != "exact" else []
        pictures = gallery.of_operators((worst.name, partial(draw, worst)) for worst in shown)
        return Figures(pictures, legend=_LEGEND)


def _facts(mixing: Mixing) -> Iterator[tuple[str, str]]:
    columns, rows = f"{mixing.columns:.2g}", f"{mixing.rows:.2g}"
    yield "sums", f"column sums miss 1 by up to {columns}, and row sums by up to {rows}"
    if mixing.count > 1:
        worst = (f"{m.name} (columns {m.columns:.1e}, rows {m.rows:.1e})" for m in mixing.worst)
        yield "worst", listing(islice(worst, _WORST_NAMED))
    runs = f"runs of up to {count(mixing.depth, 'command')}"
    if mixing.depth == NO_LIMIT:
        runs = "runs of any length"
    if not max(mixing.mass, mixing.gain) < 1:
        yield "depth", f"for {runs}, no useful bound on sum(x) and sum(abs(x)) is proved"
    elif mixing.depth:
        mass, gain = (f"{1.05 * bound:.2g} * sum(abs(x))" for bound in (mixing.mass, mixing.gain))
        yield (
            "depth",
            f"{runs} change sum(x) by at most {mass}, and raise sum(abs(x)) by at most {gain}",
        )


REPORT = MixerReport
