"""Text to parse trees, with errors that point at the line and column."""

from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from symverify import limits
from symverify.budget import Meter
from symverify.errors import InputError

LOST_SUPERSCRIPT = "If a superscript was lost in copying, write it with ^, as in a^2 or a^-1."
READING = "reading the presentation"
STEPS_A_TICK = 1024
_BYTES_A_TOKEN = 1300  # a token with its share of the parse tree and of the words


@cache
def _parser() -> Lark:
    grammar = files("symverify.algebra.words").joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["presentation", "claim"], propagate_positions=True)


def error_at(place: Token | Tree[Token], message: str) -> InputError:
    position = place.meta if isinstance(place, Tree) else place
    return InputError(f"line {position.line}, column {position.column}: {message}")


def parse(text: str, start: str, meter: Meter | None = None) -> Tree[Token]:
    """The parse tree of `text` under the grammar's rule `start`."""
    limits.require(len(text), limits.NOTATION_CHARACTERS, "characters")
    parser = _parser().parse_interactive(text, start=start)
    depth = 0
    token = None
    try:
        for number, token in enumerate(parser.iter_parse()):
            if meter and not number % STEPS_A_TICK:
                meter.tick(READING)
                meter.reserve(number * _BYTES_A_TOKEN, READING)
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
            if depth > limits.NESTING:
                raise error_at(token, f"brackets nest past the limit of {limits.NESTING} deep.")
        return parser.feed_eof(token)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            where = f"line {token.end_line}, column {token.end_column}: " if token else ""
            raise InputError(f"{where}the text ends too soon. Is a bracket left open?") from None
        found = text[error.pos_in_stream :].partition("\n")[0].strip()[:20]
        hint = LOST_SUPERSCRIPT if found[:1] in "-−–" else "The form is <a, b | a^2, (a*b)^3 = 1>."
        raise InputError(
            f"line {error.line}, column {error.column}: did not expect {found!r}. {hint}"
        ) from None
