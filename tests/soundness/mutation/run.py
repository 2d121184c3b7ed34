"""Mutation testing of whatever a verdict rests on: python tests/soundness/mutation/run.py

The tests run once, to see which lines each reaches and to warm every import. Each mutant then
meets the tests that reach it, in a forked process, and must fail one. Those that harmless.txt
lists are not tried. There is one process for each core that this one may use.
"""

import argparse
import gc
import math
import os
import random
import re
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from types import FunctionType

import pytest
import torch
from _pytest.runner import runtestprotocol
from mutants import PACKAGE, ROOT, mutants_of, place_of

FOLDERS = ("checker", "claims", "solver", "numerics", "graph", "operators", "subjects")
TESTS = (*FOLDERS, "soundness", "cli/test_commands.py", "test_released.py")
HARMLESS = Path(__file__).with_name("harmless.txt")
LAST_PLACE, BROKEN = 254, 255  # exit statuses


class Mutating:
    """A pytest plugin that replaces the loop over the tests."""

    def __init__(self, mutants, allowance):
        self.mutants, self.allowance, self.outcomes = mutants, allowance, {}
        self.reaching, self.seconds = defaultdict(set), {}
        self.kills, self.trusted = defaultdict(Counter), set()
        self.functions = defaultdict(list)

    def pytest_runtestloop(self, session):
        assert not session.testsfailed, "some tests could not be collected"
        self.items = session.items
        self.observe()
        for value in gc.get_objects():
            if type(value) is FunctionType:
                self.functions[place_of(value.__code__)].append(value)
        gc.freeze()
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

    def observe(self):
        """Note the tests that reach each mutant's lines. A test stops being traced where it has."""
        lines = defaultdict(set)
        for mutant in self.mutants:
            lines[str(mutant.path)].update(mutant.lines)
        unseen = {}

        def on_call(frame, *_):
            code = frame.f_code
            if code.co_filename not in lines:
                return None
            if code not in unseen:
                unseen[code] = lines[code.co_filename] & {line for *_, line in code.co_lines()}
            return on_line if unseen[code] else None

        def on_line(frame, *_):
            left = unseen.get(frame.f_code)
            if not left:
                frame.f_trace_lines = False
            elif frame.f_lineno in left:
                left.discard(frame.f_lineno)
                self.reaching[frame.f_code.co_filename, frame.f_lineno].add(number)
            return on_line

        for number, item in enumerate(self.items):
            unseen.clear()
            start = time.perf_counter()
            sys.settrace(on_call)
            threading.settrace(on_call)
            passed = self.passes(number)
            sys.settrace(None)
            threading.settrace(None)
            self.seconds[number] = time.perf_counter() - start
            if not passed:
                tell(f"{item.nodeid} fails while it is traced")

    def tests_for(self, mutant):
        """Those that reach it: first the ones that are quick, have killed, or mirror its folder.

        Python traces no profile hook, so a mutant that none seems to reach meets all of the last.
        """
        folder = ROOT / "tests" / mutant.path.relative_to(PACKAGE).parent
        mirrors = {folder, *folder.parents} - {ROOT / "tests"}
        near = {number for number, item in enumerate(self.items) if item.path.parent in mirrors}

        def cost(number):
            kills = self.kills[mutant.path][number]
            return self.seconds[number] / (1 + 9 * (number in near) + 30 * kills)

        reaching = (self.reaching[str(mutant.path), line] for line in mutant.lines)
        return sorted(set().union(*reaching) or near, key=cost)

    def fork(self, mutant, tests):
        """The child's exit status is 0 if no test fails, else one more than the failure's place."""
        if process := os.fork():
            return process
        status = BROKEN
        try:
            for function in self.functions[mutant.place] if mutant else ():
                function.__code__ = mutant.code()
            status = self.first_failure(tests)
        finally:
            os._exit(status)

    def first_failure(self, tests):
        for place, number in enumerate(tests):
            if time.process_time() > self.allowance:
                break
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(int(4 + 5 * self.seconds[number]))
            if not self.passes(number):
                return min(place + 1, LAST_PLACE)
        return 0

    def record(self, mutant, tests, status):
        assert status != BROKEN, f"could not run {mutant}"
        if 0 < status < LAST_PLACE:
            killer = tests[status - 1]
            if killer not in self.trusted and os.waitpid(self.fork(None, [killer]), 0)[1]:
                raise AssertionError(f"{self.items[killer].nodeid} fails with no mutant")
            self.trusted.add(killer)
            self.kills[mutant.path][killer] += 1
        self.outcomes[mutant] = "survived" if status == 0 else "failed" if status > 0 else "hung"
        tell(f"{self.outcomes[mutant]} line {mutant.lines[0]} ({len(tests)} tests) {mutant}")


def tell(text):
    print(text, file=sys.__stderr__, flush=True)


def every_mutant():
    paths = sorted(path for folder in FOLDERS for path in (PACKAGE / folder).rglob("*.py"))
    return [mutant for path in paths for mutant in mutants_of(path)]


def not_harmless(mutants):
    """A line of harmless.txt describes one mutant, or ends in ` *` and begins many descriptions."""
    listed = {line for line in HARMLESS.read_text().splitlines() if line and line[0] != "#"}
    prefixes = tuple(line.removesuffix("*") for line in listed if line.endswith(" *"))
    texts = set(map(str, mutants))
    stale = listed - texts - {f"{p}*" for p in prefixes if any(t.startswith(p) for t in texts)}
    for line in sorted(stale):
        tell(f"{HARMLESS.name} lists no mutant in: {line}")
    return [m for m in mutants if str(m) not in listed and not str(m).startswith(prefixes)]


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for mutants")
    parser.add_argument("--sample", type=int, metavar="N", help="try N mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="of CPU time, after which a mutant survives"
    )
    parser.add_argument("--tests", nargs="+", default=TESTS, help="paths below tests/")
    return parser.parse_args()


def main():
    asked = options()
    torch.set_num_threads(1)
    mutants = [m for m in not_harmless(every_mutant()) if re.search(asked.pattern, str(m))]
    tell(f"{len(mutants):,} mutants are not listed as harmless")
    if asked.sample is not None:
        mutants = random.Random(asked.seed).sample(mutants, min(asked.sample, len(mutants)))
    plugin = Mutating(mutants, asked.seconds)
    paths = [str(ROOT / "tests" / name) for name in asked.tests]
    pytest.main(["--tb=no", "--capture=sys", "-p", "no:cacheprovider", *paths], [plugin])
    assert len(plugin.outcomes) == len(mutants), "the run stopped early"
    survivors = [str(m) for m in mutants if plugin.outcomes[m] == "survived"]
    print(f"{len(mutants):,} mutants tried: {dict(Counter(plugin.outcomes.values()))}")
    sys.exit("\n".join(f"survived: {text}" for text in survivors) or 0)


if __name__ == "__main__":
    main()
