"""Reports as one HTML file that needs nothing else."""

from html import escape
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from symverify.algebra.notation import format_images
from symverify.errors import printable
from symverify.reporting import digest, figures
from symverify.reporting.report import Report

_HEATMAPS = 8
_LISTED_OPERATORS = 500

_templates = Environment(
    loader=PackageLoader("symverify.reporting", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters |= {"cycles": format_images, "shorten": digest.shorten}


def render(report: Report) -> str:
    return _templates.get_template("report.html.jinja").render(
        report=report,
        tally=digest.tally(report),
        advice=digest.advice(report),
        facts=digest.facts(report),
        claims=digest.by_urgency(report),
        operators=report.operators[:_LISTED_OPERATORS],
        heatmaps=_heatmaps(report),
        decades=figures.LEAK_DECADES,
        group_figures=figures.group_figures(report),
        drift_figure=report.drift and figures.drift_figure(report.drift),
    )


def framed(report: Report) -> str:
    """The report in a frame, so that its styles stay out of the notebook around it."""
    style = "width:100%;height:40em;border:1px solid #999"
    return f'<iframe sandbox title="symverify report" style="{style}" srcdoc="{escape(render(report))}"></iframe>'


def _heatmaps(report: Report) -> list[dict[str, Any]]:
    """Learned, snapped and leak for the operators that leak most."""
    if not report.stored or report.stored.dtype == "exact":
        return []
    values, found = report.stored.values, []
    if report.mixing:
        for worst in report.mixing.worst[:_HEATMAPS]:
            caption = f"columns {worst.columns:.0e}, rows {worst.rows:.0e}"
            found.append(
                {
                    "name": worst.name,
                    "pictures": {caption: figures.heatmap(np.abs(values[worst.index]))},
                }
            )
    leakiest = sorted(enumerate(report.operators), key=lambda item: -item[1].leak)
    for index, operator in leakiest[:_HEATMAPS] if report.claims_of("snap") else []:
        learned, slots = values[index].astype(float), values.shape[-1]
        snapped = np.hstack([np.eye(slots), -np.eye(slots)])[:, operator.images[:slots]]
        pictures = {
            "learned": figures.heatmap(np.abs(learned)),
            "snapped": figures.heatmap(np.abs(snapped)),
            f"leak {operator.leak:.1e}": figures.leak_map(learned - snapped),
        }
        found.append({"name": operator.name, "pictures": pictures})
    return found
