"""The report on the embeddings' laws."""

from typing import Literal

from symverify.report import Report


class EmbeddingReport(Report):
    subject: Literal["embeddings"] = "embeddings"


REPORT = EmbeddingReport
