"""The report on a linear map."""

from collections.abc import Iterator
from typing import Literal

from symverify.operators.findings import how_read
from symverify.report import Report


class MapReport(Report):
    subject: Literal["map"] = "map"

    def _conditions(self) -> Iterator[str]:
        yield f"for the matrix alone, within {self.settings['tolerance']:g}"
        yield from how_read(self.settings)
        yield from super()._conditions()


REPORT = MapReport
