"""What the times were measured on."""

import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path


def machine(_: Path) -> Iterator[str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "numpy", "sympy"))
    yield (
        f"The machine has {os.cpu_count()} cores ({processor[1] if processor else platform.machine()}) "
        f"and {memory:.0f} GB, with Python {platform.python_version()}, {packages}."
    )
