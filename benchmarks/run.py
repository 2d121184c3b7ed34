"""Time symverify beside the peers that are installed: python benchmarks/run.py [TOPIC ...]

Each topic's results replace those in docs/benchmarks.md.
GAP is $GAP or `gap` on the path. Python peers run in $PEER_PYTHON, by default this interpreter.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import arithmetic
import budgets
import deployment
import floats
import groups
import learning
import losses
import machine
import matrices
import modules
import page
import repairs
import scaling
import sequences
import soundness

TOPICS = {
    topic.__name__: topic
    for topic in (
        machine.machine,
        learning.training,
        losses.losses,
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
        soundness.campaign,
    )
}


def lines(name: str) -> Iterator[str]:
    """A topic gives the rows of one table, and any text that follows it."""
    remarks = []
    with tempfile.TemporaryDirectory() as folder:
        for number, row in enumerate(TOPICS[name](Path(folder))):
            if isinstance(row, str):
                remarks += ["", row]
                continue
            heading = [row.HEADER, ["---"] * len(row.HEADER)] if number == 0 else []
            yield from (f"| {' | '.join(cells)} |" for cells in (*heading, row.cells()))
    yield from remarks


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TOPICS):
        sys.exit(f"no topic {unknown.pop()}; there are {', '.join(TOPICS)}")
    for name in names or TOPICS:
        print(f"\n## {name.capitalize()}\n")
        measured = []
        for line in lines(name):
            print(line, flush=True)
            measured.append(line)
        page.write(name, "\n".join(measured))


if __name__ == "__main__":
    main(sys.argv[1:])
