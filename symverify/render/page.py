"""What the renderers know of a report, whatever its subject."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from symverify.claims.claim import Claim, Verdict

if TYPE_CHECKING:
    from symverify.render.figures import Gallery


@dataclass(frozen=True)
class Row:
    """One operator, and what it snaps to."""

    name: str
    snapped: str
    leak: float
    margin: float | None


@dataclass(frozen=True)
class Branch:
    """A submodule by its dotted path, a remark on it, and whether the trouble starts there."""

    path: str
    remark: str
    marked: bool


@dataclass(frozen=True)
class Table:
    """A subject's own table. `marked` is the row at which the trouble is."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    marked: int | None = None


@dataclass(frozen=True)
class Figures:
    """Pictures as data URIs by caption. `heatmaps` has a few for each of some operators."""

    heatmaps: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    plots: Mapping[str, str] = field(default_factory=dict)
    title: str = "Structure and drift"
    legend: str = ""  # of the heatmaps
    scale: Sequence[str] = ()  # what white, grey and black stand for


@dataclass(frozen=True)
class Page:
    """`steps` say what to do if all is proved. `rows(n)` gives up to n of the `operators`.

    Claims for which `is_routine` holds were not asked about, so they may be folded if proved.
    `key` explains the words in the table of operators.

    `inputs` are the names and SHA-256 of the files, and `stored` those of the values in the report.
    """

    title: str
    heading: str
    verdict: Verdict
    claims: Sequence[Claim]
    scope: Sequence[str]
    notes: Sequence[str]
    inputs: Sequence[tuple[str, str]]
    tables: Mapping[str, Mapping[str, Any]]
    document: Callable[[], dict[str, Any]]
    obligations: Sequence[Any] | None
    facts: Sequence[tuple[str, str]] = ()
    changes: Sequence[tuple[str, str]] = ()
    command: str | None = None  # that would mend what is refuted
    steps: Sequence[str] = ()
    tree: Sequence[Branch] = ()
    listings: Sequence[Table] = ()
    stored: tuple[str, str] | None = None
    operators: int = 0
    leak: str = "leak"  # what a row's distance from the exact operator is called
    key: str = ""
    is_routine: Callable[[Claim], bool] = lambda _: False
    rows: Callable[[int], Sequence[Row]] = lambda _: ()
    figures: Callable[["Gallery"], Figures] = lambda _: Figures()
