"""The report on an interval system."""

from typing import Literal

from symverify.operators.stored import Stored
from symverify.report import Report


class IntervalReport(Report):
    """`products[i, j]` and `intervals[s, t]` are numbers of elements. Version 1 held neither.

    Points and elements are numbered from 0, in the order in which they were given.
    """

    subject: Literal["intervals"] = "intervals"
    products: Stored | None = None
    intervals: Stored | None = None


REPORT = IntervalReport
