"""The report on the embeddings' laws."""

from typing import Literal

from symverify.report import Report
from symverify.subjects.embeddings.terms import Terms


class EmbeddingReport(Report):
    """Version 1 held no `terms`."""

    subject: Literal["embeddings"] = "embeddings"
    terms: Terms | None = None


REPORT = EmbeddingReport
