"""Time symverify beside the peers that are installed: python benchmarks/run.py [TOPIC ...]

GAP is $GAP or `gap` on the path. Python peers run in $PEER_PYTHON, by default this interpreter.
"""

import sys
import tempfile
from pathlib import Path

import arithmetic
import floats
import gate
import groups
import learning

TOPICS = {
    topic.__name__: topic
    for topic in (
        learning.training,
        groups.orders,
        groups.presentations,
        groups.cayley,
        groups.words,
        floats.drift,
        floats.noise,
        floats.flow,
        gate.commands,
        gate.deployment,
        arithmetic.arithmetic,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TOPICS):
        sys.exit(f"no topic {unknown.pop()}; there are {', '.join(TOPICS)}")
    for name in names or TOPICS:
        print(f"\n### {name}\n\n| job | symverify | peer | ratio | note |\n" + "| --- " * 5 + "|")
        with tempfile.TemporaryDirectory() as folder:
            for row in TOPICS[name](Path(folder)):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
