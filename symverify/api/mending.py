"""The course of a repair: verify, change a copy, verify a draft of it, and only then write."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from symverify import subjects
from symverify.budget import Budget, Meter
from symverify.errors import Incomplete, InputError, OutOfBudget, Refuted
from symverify.io.destinations import Destination, destination_for
from symverify.io.files import PathLike, Source
from symverify.io.rewriting import Originals, encoded, originals_of
from symverify.io.shards import files_of
from symverify.learned.example_files import read_examples
from symverify.learned.examples import Examples
from symverify.operators.findings import OperatorReport, RepairRecord, Standing
from symverify.operators.holding import Held, hold
from symverify.operators.read import paths_in
from symverify.render.digest import failures
from symverify.settings import Executed
from symverify.spelling import option

_FIRST_SHARE = 0.08  # of the time, for verifying the input
_LEAST_FIRST_SECONDS = 5.0
_REPAIRABLE = ("permutations", "matrices", "sequences")


@dataclass(frozen=True)
class _Question:
    """What the input and each try are held to."""

    presentation: Any
    settings: Executed

    def part(self, name: str) -> Any:
        return subjects.part(subjects.BY_KIND[self.settings.kind], name)

    def verify(self, source: Any, seconds: float, meter: Meter) -> OperatorReport:
        share = meter.share(min(1, seconds / max(meter.seconds_left, 1e-9)))
        found: OperatorReport = self.part("prove").verify(
            source, self.presentation, self.settings, share
        )
        return found


def mended(
    source: Any,
    path: PathLike | None,
    presentation: Any,
    data: Any,
    settings: Executed,
    meter: Meter,
) -> tuple[Any, OperatorReport, OperatorReport]:
    """The repaired copy, its report, and the report on `source`."""
    if subjects.BY_KIND[settings.kind] not in _REPAIRABLE:
        raise InputError(f"{option('kind', settings.kind)} has no exact form to repair towards.")
    question = _Question(presentation, settings)
    originals, destination = _files(source, path, [presentation, data], settings)
    seconds = max(_FIRST_SHARE * meter.seconds_left, _LEAST_FIRST_SECONDS)
    with _seeded():
        before = question.verify(source, seconds, meter)
        held = hold(source, originals, settings)
        if data is not None:
            question = _with_data(question, before, held, data)
            before = question.verify(source, seconds, meter)
        report = _first_proved(question, held, before, destination, meter)
    is_module = held.module is not None and (originals or not held.contents)
    contents = [own.content for own in held.contents]
    return held.module if is_module else contents if contents[1:] else contents[0], report, before


def _files(
    source: Any, path: PathLike | None, others: list[Any], settings: Executed
) -> tuple[Originals | None, Destination | None]:
    paths = paths_in(source)
    if path is None:
        if paths:
            raise InputError("the repair of a file needs the name of a new one to write.")
        return None, None
    is_network = bool(settings.model or settings.controller)
    originals = originals_of(paths, is_network=is_network) if paths else None
    inputs = [x for x in (*others, getattr(settings, "machine", None)) if isinstance(x, str | Path)]
    inputs += [file for own in paths for file in files_of(own)]
    return originals, destination_for(Path(path), originals, inputs)


@contextmanager
def _seeded() -> Iterator[None]:
    """The same random numbers each time, with gradients on. The caller's generators are put back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _with_data(question: _Question, before: OperatorReport, held: Held, data: Any) -> _Question:
    settings, mending = question.settings, question.part("repair")
    if not hasattr(mending, "with_examples"):
        raise InputError(
            f"{option('data')} would have no effect on {option('kind', settings.kind)}. Leave it out."
        )
    examples = data if isinstance(data, Examples) else read_examples(data)
    return replace(question, settings=mending.with_examples(settings, before, held, examples))


def _first_proved(
    question: _Question,
    held: Held,
    before: OperatorReport,
    destination: Destination | None,
    meter: Meter,
) -> OperatorReport:
    settings, first, last = question.settings, held.numbers(), before
    ways = question.part("repair").mend(held, before, question.presentation, settings, meter)
    if before.is_enough(settings) and not settings.in_any_basis:
        ways = ["nothing was needed"]
    try:
        for way in ways:
            last = _tried(question, held, destination, meter)
            if last.is_enough(settings):
                moved = held.moved_from(first)
                record = RepairRecord(way=way, moved=moved, before=Standing.of(before))
                return last.model_copy(update={"repair": record})
        raise Incomplete("no change that was tried gave a proof.")
    except (Refuted, OutOfBudget) as reason:
        reached = f"It stands as it was: {Standing.of(before)}."
        if last is not before:
            reached = " ".join([f"The last try: {Standing.of(last)}.", *failures(last.claims)[:1]])
        raise type(reason)(
            f"{before.title} was not repaired, so nothing was written: {reason} {reached}"
        ) from None


def _tried(
    question: _Question, held: Held, destination: Destination | None, meter: Meter
) -> OperatorReport:
    """The report on a draft, which is written if that is enough.

    It has no more time than `verify` has by default, so that `verify` will prove the result too.
    """
    opened = held.in_layout()
    if destination is None:
        value = opened[0].content if held.contents else held.module_as_given
        return question.verify(value, Budget.seconds, meter)
    contents = [encoded(x.content, file, x.metadata) for x, file in zip(opened, destination.files)]
    with destination.draft(contents) as paths:
        value = paths if held.contents else held.loaded_from(paths[0])
        report = question.verify(value, Budget.seconds, meter)
    if report.is_enough(question.settings):
        destination.write(contents)
    return _under_final_names(report, destination, contents)


def _under_final_names(
    report: OperatorReport, destination: Destination, contents: list[bytes]
) -> OperatorReport:
    written = dict(zip(destination.files, contents)) | dict(destination.copied)
    sources = [
        Source(x.as_posix(), hashlib.sha256(data).hexdigest()) for x, data in written.items()
    ]
    digests, title = {own.sha256 for own in sources}, report.title
    for draft in (own for own in report.inputs if own.sha256 in digests):
        title = title.replace(draft.name, (destination.folder / Path(draft.name).name).as_posix())
    others = [own for own in report.inputs if own.sha256 not in digests]
    return report.model_copy(update={"inputs": [*sources, *others], "title": title})
