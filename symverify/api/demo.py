"""A tour of the main job."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import cast

import torch

from symverify.api.deployment import export
from symverify.api.derivation import derive
from symverify.api.repairing import repair
from symverify.api.training import train
from symverify.api.verification import verify
from symverify.errors import OutOfBudget, Refuted
from symverify.learned.exact_executor import ExactExecutor
from symverify.learned.executor import Executor
from symverify.learned.flow import flow_examples, train_flow
from symverify.learned.model import save_model
from symverify.learned.parity import PARITY, mistakes, train_tagger
from symverify.operators.findings import RepairRecord
from symverify.report import Report
from symverify.subjects.modules.prove import prove_conservation
from symverify.subjects.sequences.findings import SequenceReport

Line = tuple[str, str]

_TAGGER_SEEDS = 4
_TEST_WORDS, _TEST_LENGTH = 1_000, 100
_VERIFY_SECONDS, _REPAIR_SECONDS = 3.0, 9.0


def tour(folder: Path) -> Iterator[Line]:
    """Train, prove and break some models, writing to `folder`. Yields a label and text a line."""
    models = {}
    for name in ("Z3", "S3", "S4"):
        training = train(name)
        models[name] = training.model
        save_model(training.model, path := folder / f"{name.lower()}.safetensors")
        yield "trained", f"{name} in {training.seconds:.2f} s, to a leak of {training.leak:.1e}"
        report = verify(path, name)
        _save(report, folder, name.lower())
        yield (
            report.verdict,
            f"{len(report.claims)} claims; {report.claims_of('presents')[0].statement}",
        )

    yield "", ""
    for name, target in (("S3", "(A C)"), ("S4", "(A D)")):
        found = derive(models[name], target)
        before, after = ([round(x, 4) for x in state] for state in (found.input, found.output))
        yield found.claim.verdict, f"{name} never saw the swap {target}: {found.claim.statement}"
        yield "", f"the executor turns {before} into {after}"

    yield "", ""
    yield "faulty", "an S4 model that learned s3 as a copy of s1 satisfies every relation, but:"
    with torch.no_grad():
        faulty = dict(zip(models["S4"].names, models["S4"].operators()[[0, 1, 0]]))
    report = verify(faulty, "S4")
    _save(report, folder, "faulty")
    yield from ((claim.verdict, claim.detail) for claim in report.claims_of("presents"))

    yield "", ""
    yield from _drift(folder)

    yield "", ""
    yield from _flow(folder)

    yield "", ""
    yield from _tagger(folder)

    yield "", ""
    yield "reports", f"and models are in {folder}"


def _drift(folder: Path) -> Iterator[Line]:
    """The usual recipe's S3 is proved too, but only for so many commands."""
    stored = json.loads(files("symverify.api").joinpath("article-s3.json").read_text("utf-8"))
    operators = {name: torch.tensor(matrix) for name, matrix in stored.items()}
    report = verify(operators, "S3")
    state = torch.tensor([10.0, 20.0, 30.0])
    _save(report, folder, "article-s3")
    exact = cast(ExactExecutor, export(report, folder / "article-s3-exact.safetensors"))
    word = torch.arange(10**6) % 2
    drifted = Executor().run(torch.stack(list(operators.values())), word[:10_000], state)
    yield (
        "drift",
        f"the article's S3, trained on an MSE, is proved for {report.safe_depth} commands",
    )
    wanted = exact.run(word[:10_000], state).tolist()
    yield "", f"10,000 commands give {[round(x, 1) for x in drifted.tolist()]}, not {wanted}"
    yield "exported", f"its exact executor gives {exact.run(word, state).tolist()} after a million"


def _flow(folder: Path) -> Iterator[Line]:
    model, errors = train_flow(), []
    for scale in (1e-3, 1.0, 1e9):
        state, amount, wanted = flow_examples(1_000, scale, torch.Generator().manual_seed(0))
        errors.append(f"{((model(state, amount) - wanted) / scale).square().mean().item():.1e}")
    yield "trained", f"a flow model: MSE / scale^2 is {', '.join(errors)} at scales 1e-3, 1, 1e9"
    report = prove_conservation(model, (state[:1], amount[:1]), rounding="float32")
    _save(report, folder, "flow")
    yield from ((claim.verdict, claim.statement) for claim in report.claims)


def _tagger(folder: Path) -> Iterator[Line]:
    """A GRU that passes its tests is still verified, and is repaired unless it is proved."""
    words = torch.randint(
        2, (_TEST_WORDS, _TEST_LENGTH), generator=torch.Generator().manual_seed(0)
    )
    for seed in range(_TAGGER_SEEDS):
        model = train_tagger(seed)
        if not (wrong := mistakes(model, words)):
            break
    score = f"fails {wrong:,}" if wrong else "is 100% right on all"
    tested = f"{score} of {_TEST_WORDS:,} random words of {_TEST_LENGTH} tokens"
    yield "trained", f"a GRU on parity, which {tested}"
    report = verify(model, kind="recurrent", machine=PARITY, max_seconds=_VERIFY_SECONDS)
    _save(report, folder, "gru")
    yield from _verdicts(report)
    if report:
        return
    try:
        mended = repair(
            model,
            folder / "gru-repaired.safetensors",
            kind="recurrent",
            machine=PARITY,
            max_seconds=_REPAIR_SECONDS,
        ).report
    except (Refuted, OutOfBudget) as reason:
        yield "repair", str(reason)
        return
    _save(mended, folder, "gru-repaired")
    yield "repaired", cast(RepairRecord, mended.repair).way
    yield from _verdicts(mended)


def _verdicts(report: Report) -> Iterator[Line]:
    for claim in cast(SequenceReport, report).worded_claims:
        yield claim.verdict, claim.statement
        if claim.verdict != "proved":
            yield "", claim.detail


def _save(report: Report, folder: Path, name: str) -> None:
    for extension in ("json", "html"):
        report.save(folder / f"{name}.{extension}")
