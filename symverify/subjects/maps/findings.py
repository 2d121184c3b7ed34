"""The report on a linear map."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np

from symverify.io.arrays import Floats
from symverify.operators.findings import OperatorRecord, how_read
from symverify.operators.stored import Stored, digest_of
from symverify.report import Record, Report

MOST_STORED_ENTRIES = 2**18


class MatrixRecord(Record):
    """W, acting on columns, as `Stored` encodes it. A large one has only its digest.

    `inputs` are the places, among the report's, of the files that it was read from.
    """

    dtype: str
    shape: list[int]
    sha256: str
    base64: str | None
    inputs: list[int]

    @classmethod
    def of(cls, matrix: Floats, inputs: list[int]) -> Self:
        """Its format is float32 if that holds every entry."""
        with np.errstate(over="ignore", under="ignore"):
            narrow = matrix.astype(np.float32, order="C")
        values = narrow if (narrow == matrix).all() else matrix
        dtype, shape = values.dtype.name, list(values.shape)
        if values.size <= MOST_STORED_ENTRIES:
            return cls(**vars(Stored.of(values, dtype)), inputs=inputs)
        return cls(
            dtype=dtype, shape=shape, sha256=digest_of(values, dtype), base64=None, inputs=inputs
        )


class ActionRecord(Record):
    """Operators as stored and as snapped, with the `potentials` of the snap's certificate.

    `inputs` are as for the matrix, and `read_with` names the settings that reading them took.
    """

    slots: int
    stored: Stored
    operators: list[OperatorRecord]
    potentials: dict[str, list[str]]
    inputs: list[int]
    read_with: list[str]


class MapReport(Report):
    """`target` is None where it is `source`. Version 1 held none of the three."""

    subject: Literal["map"] = "map"
    weights: MatrixRecord | None = None
    source: ActionRecord | None = None
    target: ActionRecord | None = None

    def _conditions(self) -> Iterator[str]:
        yield f"for the matrix alone, within {self.settings['tolerance']:g}"
        yield from how_read(self.settings)
        yield from super()._conditions()


REPORT = MapReport
