"""The report on an interval system."""

from typing import Literal

from symverify.report import Report


class IntervalReport(Report):
    subject: Literal["intervals"] = "intervals"


REPORT = IntervalReport
