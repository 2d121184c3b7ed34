"""A cell's safe depth: every length from an invariant, or a few tokens word by word."""

from collections.abc import Iterator, Sequence

from .cells import Cell, Stepper, rivals_of
from .directed import DOWNWARD, UPWARD, bound_sum
from .enclosures import Enclosure, Entries
from .ledger import Json, Skipped, Tick, how_many, need
from .recurrences import Machine
from .subject import are_below, chunks, entries_of

# Word by word, in products of two numbers. A step costs as much as some hundreds beside its own.
_MOST_WORD_WORK = 2**26
_STEP_WORK = 500


def check_invariant(cell: Cell, machine: Machine, invariant: Json, tick: Tick) -> None:
    """By induction on the word, the state is in a box for the machine's state, and the output is its."""
    states, after = invariant["states"], invariant["after"]
    shape = [len(states), cell.width]
    fits = invariant["low"]["shape"] == invariant["high"]["shape"] == shape
    whole = all(len(row) == len(states) and are_below(row, len(states)) for row in after)
    known = are_below(states, len(machine.outputs))
    need(fits and whole and known and len(after) == cell.tokens, "the invariant is malformed")
    lows, highs = (chunks(entries_of(invariant[end]), cell.width) for end in ("low", "high"))
    need(all(a <= b for box in zip(lows, highs) for a, b in zip(*box)), "a box is empty")
    need(states[0] == 0 and _holds_start(cell, lows[0], highs[0]), "the first box lacks the start")
    for box, state in enumerate(states):
        held = Enclosure.between(lows[box], highs[box])
        steppers = cell.stepper(held, tick), cell.stepper(held.with_unknowns(), tick)
        for token, moves in enumerate(machine.moves):
            target, step = after[token][box], f"token {token} in box {box}"
            need(states[target] == moves[state], f"{step} leads to another state than the machine")
            output = machine.outputs[moves[state]]
            leaves, errs = _open_questions(steppers, token, lows[target], highs[target], output)
            need(not leaves, f"{step} may lead out of box {target}")
            need(not errs, f"{step} may give another output than the machine")


def _holds_start(cell: Cell, lows: Entries, highs: Entries) -> bool:
    return all(
        low <= bound_sum(x, -rest, DOWNWARD) and bound_sum(x, rest, UPWARD) <= high
        for low, high, x, rest in zip(lows, highs, cell.start.centre, cell.start.rest)
    )


def _open_questions(
    steppers: Sequence[Stepper], token: int, lows: Entries, highs: Entries, output: int
) -> tuple[bool, bool]:
    """Whether the state may leave the box, and the output be wrong. Each stepper gets what is left."""
    under = over = list(range(len(lows)))
    rivals: list[int] | None = None
    for stepper in steppers:
        state, logits = stepper(token)
        ends = state.ends()
        under = [i for i in under if not lows[i] <= ends[i][0]]
        over = [i for i in over if not ends[i][1] <= highs[i]]
        rivals = rivals_of(logits, output, range(len(logits.centre)) if rivals is None else rivals)
        if not (under or over or rivals):
            break
    return bool(under or over), bool(rivals)


def doubtful_words(cell: Cell, machine: Machine, depth: int, tick: Tick) -> Iterator[list[int]]:
    """Words of up to `depth` tokens whose last output is not sure to be the machine's.

    Boxes grow at each step, so where one is too wide its word is run again with affine forms.
    """
    each = _STEP_WORK + cell.width * (cell.width + cell.labels)
    words = level = 1
    for _ in range(depth):
        level *= cell.tokens
        if (words := words + level) * each > _MOST_WORD_WORK:
            raise Skipped(
                f"it was proved word by word, and the words of up to {how_many(depth, 'token')} are too many "
                "to try here. Verify with a smaller --depth"
            )
    pending = [(list[int](), 0, cell.start)]
    while pending:
        word, state, held = pending.pop()
        stepper = cell.stepper(held, tick)
        for token, moves in enumerate(machine.moves):
            longer, output = [*word, token], machine.outputs[moves[state]]
            after, logits = stepper(token)
            if rivals := rivals_of(logits, output, range(cell.labels)):
                after, logits = _affinely_along(cell, longer, tick)
                if rivals_of(logits, output, rivals):
                    yield longer
            if len(longer) < depth:
                pending.append((longer, moves[state], Enclosure.between(*_sides_of(after))))


def _sides_of(held: Enclosure) -> tuple[Entries, Entries]:
    lows, highs = zip(*held.ends())
    return list(lows), list(highs)


def _affinely_along(cell: Cell, word: list[int], tick: Tick) -> tuple[Enclosure, Enclosure]:
    state = logits = cell.start
    for token in word:
        state, logits = cell.stepper(state.with_unknowns(), tick)(token)
    return state, logits
