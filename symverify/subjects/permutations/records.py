"""Snapped operators as a report lists them."""

import numpy as np

from symverify.exact import rounded_up
from symverify.operators.findings import OperatorRecord
from symverify.operators.operator_set import OperatorSet
from symverify.subjects.permutations.snapping import Snapping


def operator_records(stored: OperatorSet, snapping: Snapping) -> list[OperatorRecord]:
    points = snapping.nearest.on_points
    numbers = np.arange(points.shape[1]).astype(object)  # each is made once, and the rows share it
    rows = (numbers[row].tolist() for row in points)
    return [
        OperatorRecord(name=name, images=row, leak=rounded_up(snap.leak), margin=snap.margin)
        for name, row, snap in zip(stored.names, rows, snapping.snaps)
    ]
