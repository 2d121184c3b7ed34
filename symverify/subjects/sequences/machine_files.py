"""Reading the machine that a sequence model should follow."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from symverify.budget import Meter
from symverify.subjects.sequences.machine import Machine, minimal


def read_machine(given: Any, names: Any, tokens: Any, meter: Meter) -> Any:
    document = json.loads(Path(given).read_text()) if isinstance(given, str | Path) else given
    machine: Machine = minimal(
        np.array(document["next"]).T, np.array(document["output"]), document["start"]
    )
    return machine, None, ()
