"""Regenerate the example reports and the JSON Schema: make reports"""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import torch

import symverify
from symverify.api.saved import report_schema
from symverify.cli import run

HERE = Path(__file__).resolve().parent
POLICY = """
checkpoints = "runs/*"
presentation = "S4"
depth = 100

[intended]
s1 = "(1,2)"
s2 = "(2,3)"
s3 = "(3,4)"
"""


def save(report: symverify.Report, name: str) -> None:
    for extension in ("json", "html", "md"):
        report.model_copy(update={"times": {}}).save(HERE / f"{name}.{extension}")


def failed_audit() -> None:
    Path("symverify.toml").write_text(POLICY)
    symverify.save_model(model := symverify.train("S4").model, "runs/good.safetensors")
    good = model.operators().detach().numpy()
    np.save("runs/quotient.npy", good[[0, 1, 0]])
    np.save("runs/relabelled.npy", good[::-1])
    np.save("runs/undertrained.npy", 0.9 * good + 0.025)
    run(["audit", "--report", str(HERE / "failed-audit.md")])
    save(symverify.load_report("symverify-reports/runs/quotient.npy.json"), "failed-audit-quotient")


with chdir(HERE.parent):
    for name, commands in {"S3": ["AB", "BC"], "S4": ["AB", "BC", "CD"]}.items():
        path = f"tests/data/{name.lower()}.pt"
        save(symverify.verify(path, name, controller="mlp", names=commands, depth=50), name.lower())
inputs = (torch.ones(1, 2), torch.ones(1, 1))
save(
    symverify.prove_conservation(
        symverify.train_flow(), inputs, non_negative=True, rounding="float32"
    ),
    "flow",
)
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    failed_audit()
(HERE.parent / "docs" / "report.schema.json").write_text(
    json.dumps(report_schema(), indent=1) + "\n"
)
