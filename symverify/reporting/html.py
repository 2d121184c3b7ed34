"""Reports as one HTML file that needs nothing else."""

from html import escape
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from symverify.algebra.notation import format_cycles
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
_templates.filters |= {"cycles": format_cycles, "shorten": digest.shorten}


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
    for index in sorted(range(len(report.operators)), key=lambda i: -report.operators[i].leak)[
        :_HEATMAPS
    ]:
        operator, learned = report.operators[index], values[index].astype(float)
        snapped = np.eye(len(learned))[:, operator.images]
        pictures = {
            "learned": figures.heatmap(np.abs(learned)),
            "snapped": figures.heatmap(np.abs(snapped)),
            f"leak {operator.leak:.1e}": figures.leak_map(learned - snapped),
        }
        found.append({"name": operator.name, "pictures": pictures})
    return found
