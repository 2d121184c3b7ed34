"""The matrices that a job is about: read as they are stored, or fitted to embeddings."""

from typing import Any

from symverify.budget import Meter
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.subjects.matrices.findings import FitRecord
from symverify.subjects.matrices.settings import MatrixSettings


def read_matrices(
    given: Any, group: Any, options: MatrixSettings, meter: Meter
) -> tuple[OperatorSet, FitRecord | None]:
    if not options.embeddings:
        return read_operators(given, options), None
    from symverify.subjects.matrices.fitting import fit

    return fit(given, group, options, meter)
