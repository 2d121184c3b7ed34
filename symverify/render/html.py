"""Reports as one HTML file that needs nothing else."""

from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from symverify.errors import printable
from symverify.render import digest
from symverify.render.figures import Gallery
from symverify.render.page import Page

_LISTED_OPERATORS = 500

_templates = Environment(
    loader=PackageLoader("symverify.render", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters["shorten"] = digest.shorten


def render(page: Page) -> str:
    gallery = Gallery(page.tables["Settings"])
    figures = page.figures(gallery)
    entries, routine = digest.parted(page)
    return _templates.get_template("report.html.jinja").render(
        page=page,
        tally=digest.tally(page),
        advice=digest.advice(page),
        entries=entries,
        topics=digest.topics(routine),
        routine=digest.condensed(routine),
        operators=page.rows(_LISTED_OPERATORS),
        heatmaps=figures.heatmaps,
        legend=figures.legend,
        scale=figures.scale,
        plots=figures.plots,
        plots_title=figures.title,
        skipped=gallery.notes,
    )


def framed(page: Page) -> str:
    """The report in a frame, so that its styles stay out of the notebook around it."""
    style = "width:100%;height:40em;border:1px solid #999"
    return f'<iframe sandbox title="symverify report" style="{style}" srcdoc="{escape(render(page))}"></iframe>'
