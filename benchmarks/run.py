"""Time symverify beside the peers that are installed: python benchmarks/run.py [TOPIC ...]

GAP is $GAP or `gap` on the path. Python peers run in $PEER_PYTHON, by default this interpreter.
"""

import sys
import tempfile
from pathlib import Path

import arithmetic
import budgets
import deployment
import floats
import groups
import learning
import matrices
import modules
import repairs
import scaling
import sequences

TOPICS = {
    topic.__name__: topic
    for topic in (
        learning.training,
        groups.orders,
        groups.membership,
        groups.presentations,
        groups.discovery,
        groups.cayley,
        groups.words,
        floats.drift,
        floats.noise,
        floats.flow,
        matrices.matrices,
        modules.balances,
        modules.symmetries,
        sequences.sequences,
        repairs.repairs,
        scaling.commands,
        scaling.functions,
        budgets.budgets,
        deployment.starting,
        deployment.executor,
        arithmetic.arithmetic,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TOPICS):
        sys.exit(f"no topic {unknown.pop()}; there are {', '.join(TOPICS)}")
    for name in names or TOPICS:
        print(f"\n## {name.capitalize()}\n")
        with tempfile.TemporaryDirectory() as folder:
            for number, row in enumerate(TOPICS[name](Path(folder))):
                heading = [row.HEADER, ["---"] * len(row.HEADER)] if number == 0 else []
                for cells in (*heading, row.cells()):
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
