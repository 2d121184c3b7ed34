"""The obligations that Z3 discharged, for another solver to prove again."""

from symverify.errors import InputError
from symverify.render.page import Page

_HEADER = """\
; Each block states assumptions, which must be sat, then counterexamples, which must be unsat.
; Run it incrementally, for example: cvc5 --incremental FILE
"""


def render(page: Page) -> str:
    if page.obligations is None:
        raise InputError("a saved report does not hold its obligations. Run verify again.")
    return _HEADER + "(reset)\n".join(obligation.script() for obligation in page.obligations)
