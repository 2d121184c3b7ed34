"""The report on a module's balance."""

from collections.abc import Iterator
from typing import Literal

from symverify.errors import listing
from symverify.report import Report


class ModuleReport(Report):
    subject: Literal["module"] = "module"

    def _conditions(self) -> Iterator[str]:
        shapes = listing(self.settings["shapes"], 4)
        yield f"over the reals, for inputs of shape {shapes}, in {self.settings['mode']} mode"
        yield from super()._conditions()


REPORT = ModuleReport
