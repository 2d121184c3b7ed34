"""The report on a module's balance."""

from collections.abc import Iterator
from typing import Any, Literal

from symverify.errors import listing
from symverify.report import Report


class ModuleReport(Report):
    """Its proofs are about `graphs`, over the reals, and `computed_graphs`, which are rounded."""

    subject: Literal["module"] = "module"
    graphs: list[dict[str, Any]] = []
    computed_graphs: list[dict[str, Any]] = []

    def _conditions(self) -> Iterator[str]:
        shapes = listing(self.settings["shapes"], 4)
        yield f"over the reals, for inputs of shape {shapes}, in {self.settings['mode']} mode"
        if proved := [claim.theorem for claim in self.claims if claim.verdict == "proved"]:
            yield from getattr(proved[0], "provisos", ())  # the same for each
        yield from super()._conditions()


REPORT = ModuleReport
