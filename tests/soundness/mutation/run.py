"""Mutation testing of the provers and the checker: python tests/soundness/mutation/run.py [PATTERN]

The tests run once, to see which lines each reaches and to warm every import. Each mutant then
meets the tests that reach it, in a forked process, and must fail one. Those that harmless.txt
lists are not tried. PATTERN is a regular expression that picks mutants by their description.
"""

import os
import re
import signal
import sys
import threading
import time
from collections import Counter, defaultdict

import pytest
import torch
from _pytest.runner import runtestprotocol
from mutants import ROOT, mutants_of

TARGETS = sorted(
    path for name in ("proofs", "checker") for path in (ROOT / "symverify" / name).glob("*.py")
)
TESTS = ["proofs", "embeddings", "test_campaign.py", "test_cli.py"]
TESTS += [f"reporting/test_checker{part}.py" for part in ("", "_guards", "_limits")]
TESTS += [f"reporting/test_checker_{part}.py" for part in ("fields", "sources", "specification")]
LAST_PLACE, BROKEN = 254, 255  # exit statuses


class Mutating:
    """A pytest plugin that replaces the loop over the tests."""

    def __init__(self, mutants):
        self.mutants, self.outcomes = mutants, {}
        self.reaching, self.seconds = defaultdict(set), {}
        self.kills = defaultdict(Counter)

    def pytest_runtestloop(self, session):
        self.items = session.items
        for number in range(len(self.items)):
            self.observe(number)
        waiting, running = self.mutants[::-1], {}
        while waiting or running:
            while waiting and len(running) < len(os.sched_getaffinity(0)):
                mutant = waiting.pop()
                tests = self.tests_for(mutant)
                running[self.fork(mutant, tests)] = mutant, tests
            process, status = os.wait()
            if process in running:
                self.record(*running.pop(process), os.waitstatus_to_exitcode(status))
        return True

    def passes(self, number):
        return not any(report.failed for report in runtestprotocol(self.items[number], log=False))

    def observe(self, number):
        files = set(map(str, TARGETS))

        def trace(frame, *_):
            if frame.f_code.co_filename not in files:
                return None
            self.reaching[frame.f_code.co_filename, frame.f_lineno].add(number)
            return trace

        sys.settrace(trace)
        threading.settrace(trace)
        self.passes(number)
        sys.settrace(None)
        threading.settrace(None)
        self.seconds[number] = 10
        start = time.perf_counter()
        _, status = os.waitpid(self.fork(None, [number]), 0)
        assert status == 0, f"{self.items[number].nodeid} fails with no mutant"
        self.seconds[number] = time.perf_counter() - start

    def tests_for(self, mutant):
        """Those that reach it: first the ones that are quick, have killed, or aim at guards."""

        def cost(number):
            aimed = bool(re.search("_(guards|limits|edges)", self.items[number].path.name))
            return self.seconds[number] / (1 + 9 * aimed + 30 * self.kills[mutant.path][number])

        reaching = (self.reaching[str(mutant.path), line] for line in mutant.lines)
        return sorted(set().union(*reaching), key=cost)

    def fork(self, mutant, tests):
        """The child's exit status is 0 if all `tests` pass, else one more than the failure's place."""
        if process := os.fork():
            return process
        status = BROKEN
        try:
            if mutant:
                mutant.apply()
            for place, number in enumerate(tests):
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(int(4 + 5 * self.seconds[number]))
                if not self.passes(number):
                    status = min(place + 1, LAST_PLACE)
                    break
            else:
                status = 0
        finally:
            os._exit(status)

    def record(self, mutant, tests, status):
        assert status != BROKEN, f"could not run {mutant}"
        if status > 0:
            self.kills[mutant.path][tests[status - 1]] += 1
        self.outcomes[mutant] = "survived" if status == 0 else "failed" if status > 0 else "hung"
        print(
            self.outcomes[mutant],
            f"line {mutant.lines[0]}",
            mutant,
            file=sys.__stderr__,
            flush=True,
        )


def main(pattern=""):
    torch.set_num_threads(1)
    listed = (ROOT / "tests" / "mutation" / "harmless.txt").read_text().splitlines()
    prefixes = tuple(line.removesuffix("*") for line in listed if line.endswith(" *"))
    mutants = [m for path in TARGETS for m in mutants_of(path) if re.search(pattern, str(m))]
    mutants = [m for m in mutants if str(m) not in listed and not str(m).startswith(prefixes)]
    plugin = Mutating(mutants)
    paths = [str(ROOT / "tests" / name) for name in TESTS]
    pytest.main(["--tb=no", "--capture=sys", "-p", "no:cacheprovider", *paths], [plugin])
    assert len(plugin.outcomes) == len(mutants), "the run stopped early"
    survivors = [str(m) for m in mutants if plugin.outcomes[m] == "survived"]
    print(f"{len(mutants):,} mutants: {dict(Counter(plugin.outcomes.values()))}")
    sys.exit("\n".join(f"survived: {text}" for text in survivors) or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
