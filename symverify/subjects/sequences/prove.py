"""Sequence models: does the output follow a machine, and which group is that machine's?"""

from typing import Any

from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, NoPremise, OutOfBudget, count
from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.findings import OperatorRecord, recorded
from symverify.solver.smt import Prover
from symverify.spelling import option
from symverify.subjects.permutations.algebraic import Algebra, prove_algebra
from symverify.subjects.permutations.request import Request
from symverify.subjects.sequences.cell import Cell
from symverify.subjects.sequences.documents import written_cell, written_invariant
from symverify.subjects.sequences.extraction import extract
from symverify.subjects.sequences.findings import SequenceReport, Tracking
from symverify.subjects.sequences.reader import Question, read_question
from symverify.subjects.sequences.settings import RecurrentSettings
from symverify.subjects.sequences.statements import FailingWord, FollowsMachine, Matches, Tracks
from symverify.subjects.sequences.tracking import (
    Followed,
    cell_of,
    failure_of,
    follow,
    runner_for,
)

_SHARE = 0.9  # of the time that is left, so that some remains for the algebra
_TOKENS_SHOWN = 48


def verify(
    operators: Any, presentation: Any, options: RecurrentSettings, meter: Meter
) -> SequenceReport:
    with read_question(operators, presentation, options, meter) as question:
        return answer(question, meter)


def answer(question: Question, meter: Meter) -> SequenceReport:
    network, options, tokens = question.network, question.options, question.tokens
    prover, request, step = Prover(meter), question.request, tokens.used.get("step")
    cell, is_given = cell_of(network, meter), question.machine is not None
    followed = tracking = None
    try:
        machine = question.machine or extract(runner_for(network, cell), network.labels, meter)
        followed = follow(network, machine, cell, options.depth, meter.share(_SHARE))
        tracking = _tracking(followed, question)
        follows = _prove_machine(FollowsMachine(step), followed)
    except OutOfBudget as reason:
        follows = FollowsMachine(step).unknown(reason)
    action = Action(tokens.names, machine.moves) if follows.verdict == "proved" else None
    found, claims = Algebra([], [], None, None), []
    if not is_given or request.presentation or request.claims or request.definitions:
        as_monoid = _is_about_a_monoid(action, request)
        found = prove_algebra(action, request, options, prover, as_monoid=as_monoid)
        claims = [follows, *found.claims]
    theorem = (Matches if is_given else Tracks)(options.depth, network.form.name, step)
    if followed and tracking and (is_given or action):
        claims.append(_prove_matches(theorem, tracking, followed.depth.obstacle))
    else:
        claims.append(theorem.unknown(NoPremise("no machine was proved.")))
    rows = zip(action.names, action.images.tolist()) if action and follows in claims else ()
    fields = {"title": tokens.title, **question.fields, **_proofs(followed, cell)}
    return SequenceReport.of(
        prover,
        claims,
        notes=found.notes,
        group=found.group,
        monoid=found.monoid,
        operators=[
            OperatorRecord(name=name, images=row, leak=0, margin=None) for name, row in rows
        ],
        safe_depth=tracking.safe_depth if tracking and (is_given or action) else None,
        tracking=tracking,
        inputs=list(tokens.sources),
        specification=request.record(),
        settings=recorded(options, [tokens]),
        **fields,
    )


def _tracking(followed: Followed, question: Question) -> Tracking:
    search, depth = followed.search, followed.depth
    machine, word = search.machine, search.word
    return Tracking(
        search.network.form.name,
        machine.outputs.tolist(),
        depth.length,
        word,
        machine.moves.tolist(),
        list(question.tokens.names),
        question.machine is not None,
        depth.method,
        word is not None and len(word) - 1 <= max(depth.length, search.passed),
        failure_of(search),
        None if search.network.recurrence else search.sampled,
    )


def _proofs(followed: Followed | None, cell: Cell | OutOfBudget) -> dict[str, Any]:
    if followed and followed.depth.invariant and isinstance(cell, Cell):
        return {
            "cell": written_cell(cell),
            "invariant": written_invariant(followed.depth.invariant),
        }
    return {"cones": followed and followed.depth.cones}


def _prove_machine(theorem: FollowsMachine, followed: Followed) -> Claim:
    """The machine is followed, once the safe depth is enough to take every transition."""
    machine, depth = followed.search.machine, followed.depth
    states = count(len(machine.outputs), "state")
    if depth.length >= machine.radius:
        return theorem.proved(f"It has {states}, and {_every_word(depth.length)} gives its output.")
    short = f"the proof reaches {count(depth.length, 'token')}, and it takes {machine.radius} to use all of it"
    why = depth.obstacle or Incomplete()
    return theorem.unknown(why, f"one of {states} fits, but {short}. {_sentence(why)}".strip())


def _prove_matches(theorem: Matches, tracking: Tracking, obstacle: OutOfBudget | None) -> Claim:
    """Enclosures hold all that the words up to the safe depth can compute, and none gives a wrong label."""
    asked, safe, word = theorem.depth, tracking.safe_depth, tracking.failing_word
    if safe >= (NO_LIMIT if asked is None else asked):
        return theorem.proved()
    proved = f"{_sentence(_every_word(safe) + ' is proved')} " if safe else ""
    advice = f"To ask about a limited length, give {option('depth')}." * (
        asked is None and safe > 0
    )
    if word and (failure := tracking.failure) and (asked is None or len(word) <= asked):
        shown = " ".join(map(str, word[:_TOKENS_SHOWN])) + " ..." * (len(word) > _TOKENS_SHOWN)
        detail = (
            f"On the {count(len(word), 'token')} [{shown}] the output is {failure.actual}, and should "
            f"be {failure.expected}. {'No shorter word fails. ' * tracking.is_shortest}{proved}{advice}"
        )
        return theorem.refuted(detail.strip(), FailingWord(word))
    why = obstacle or Incomplete()
    failing = "no failure was found" + (f" within {asked:,}" if word else "")
    return theorem.unknown(why, f"{proved}{_sentence(failing)} {_sentence(why)} {advice}".strip())


def _every_word(length: int) -> str:
    return (
        f"every word of {'any length' if length == NO_LIMIT else 'up to ' + count(length, 'token')}"
    )


def _sentence(text: object) -> str:
    words = str(text).rstrip(".")
    return words and f"{words[0].upper()}{words[1:]}."


def _is_about_a_monoid(action: Action | None, request: Request) -> bool:
    """A machine that fails to merge its states must not turn a presented monoid into a group."""
    if action is None:
        return False
    given = request.presentation
    return not action.invertible or bool(given and given.complete and not given.implies_inverses())
