import re
import runpy

import pytest
from support import ROOT

OPTIONAL = ("lightning", "hyper_connections", "neuralhydrology")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples_prove_what_they_train(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for package in OPTIONAL:
        if re.search(rf"^(from|import) {package}\b", path.read_text("utf-8"), re.M):
            pytest.importorskip(package)
    runpy.run_path(str(path), run_name="__main__")
    assert "\nPROVED" in capsys.readouterr().out
