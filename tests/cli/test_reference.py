import runpy

from support import ROOT

from symverify.api.policy import _OWN_KEYS

WRITTEN = (ROOT / "docs/cli.md").read_text(encoding="utf-8")


def test_the_page_is_what_make_reference_writes():
    assert runpy.run_path(str(ROOT / "docs/reference.py"))["page"]() == WRITTEN


def test_the_page_has_every_key_of_a_policy():
    assert not [key for key in _OWN_KEYS if f"| `{key}` |" not in WRITTEN]
