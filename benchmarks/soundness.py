"""The campaign for a false verdict, which stops the run if it finds one."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CASES = 100_000
TESTS = Path(__file__).parent.parent / "tests"


def campaign(_: Path) -> Iterator[str]:
    line = [sys.executable, TESTS / "soundness" / "campaign.py", str(CASES)]
    paths = os.pathsep.join([str(TESTS), *sys.path])
    yield subprocess.check_output(line, env=os.environ | {"PYTHONPATH": paths}, text=True)
