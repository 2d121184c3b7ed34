"""Reports as one HTML file that needs nothing else."""

from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from symverify.algebra.notation.cycles import format_images
from symverify.budget import Meter
from symverify.errors import printable
from symverify.io.arrays import Floats
from symverify.operators.stored import Stored
from symverify.render import digest, figures
from symverify.render.listed import listed
from symverify.render.report import Report, Residuals

_HEATMAPS = 8
_HEATMAP_BYTES = 48  # for each entry: three matrices as they are decoded, and two in float64
_LISTED_OPERATORS = 500

_templates = Environment(
    loader=PackageLoader("symverify.render", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters |= {"cycles": format_images, "shorten": digest.shorten}


def render(report: Report) -> str:
    gallery = figures.Gallery(report)
    drift = list(figures.drift_figures(report, gallery))
    heatmaps = _heatmaps(report, gallery)
    plots = [*figures.group_figures(report, gallery), *drift]
    return _templates.get_template("report.html.jinja").render(
        report=report,
        tally=digest.tally(report),
        advice=digest.advice(report),
        facts=digest.facts(report),
        claims=digest.by_urgency(report),
        operators=listed(report.operators, _LISTED_OPERATORS),
        heatmaps=heatmaps,
        decades=figures.LEAK_DECADES,
        plots=plots,
        skipped=gallery.notes,
    )


def framed(report: Report) -> str:
    """The report in a frame, so that its styles stay out of the notebook around it."""
    style = "width:100%;height:40em;border:1px solid #999"
    return f'<iframe sandbox title="symverify report" style="{style}" srcdoc="{escape(render(report))}"></iframe>'


def _heatmaps(report: Report, gallery: figures.Gallery) -> list[dict[str, Any]]:
    """Learned, snapped and leak for the operators that leak most."""
    stored = report.stored
    if not stored or stored.dtype == "exact":
        return []
    slots = stored.shape[-1]

    def learned(index: int, meter: Meter) -> Floats:
        meter.reserve(_HEATMAP_BYTES * slots**2, "drawing an operator")
        return _matrix(stored, index).astype(float)

    def mixer(worst: Residuals, meter: Meter) -> dict[str, str]:
        caption = f"columns {worst.columns:.0e}, rows {worst.rows:.0e}"
        return {caption: figures.heatmap(learned(worst.index, meter))}

    def operator(index: int, meter: Meter) -> dict[str, str]:
        matrix, record = learned(index, meter), report.operators[index]
        negative, rows = np.divmod(record.images[:slots], slots)
        snapped = np.zeros((slots, slots), np.int8)
        snapped[rows, np.arange(slots)] = 1 - 2 * negative
        pictures = {"learned": figures.heatmap(matrix), "snapped": figures.heatmap(snapped)}
        matrix -= snapped
        return pictures | {f"leak {record.leak:.1e}": figures.leak_map(matrix)}

    wanted = []
    if report.mixing:
        wanted = [(worst.name, partial(mixer, worst)) for worst in report.mixing.worst]
    elif report.claims_of("snap"):
        leakiest = sorted(enumerate(report.operators), key=lambda item: -item[1].leak)
        wanted = [(record.name, partial(operator, index)) for index, record in leakiest]
    return [
        {"name": name, "pictures": pictures}
        for name, draw in wanted[:_HEATMAPS]
        if (pictures := gallery.make(f"The picture of {digest.shorten(name, 60)}", draw))
    ]


def _matrix(stored: Stored, index: int) -> Floats:
    """One of the stored matrices, decoded without the rest. Three of any size fill whole base64 groups."""
    first = index - index % 3
    count = min(3, stored.shape[0] - first)
    group = 4 * stored.shape[1] * stored.shape[2] * (8 if stored.dtype == "float64" else 4)
    text = stored.base64[first // 3 * group : (first // 3 + 1) * group]
    return replace(stored, shape=[count, *stored.shape[1:]], base64=text).values[index - first]
