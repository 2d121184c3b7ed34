import tomllib
from fnmatch import fnmatch

from support import ROOT

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]


def package_of(file):
    return ".".join(file.parent.relative_to(ROOT).parts)


def test_a_wheel_has_every_package():
    found = {package_of(file) for file in (ROOT / "symverify").rglob("*.py")}
    assert set(SETUP["packages"]) == found | {"symverify_presentations"}


def test_a_wheel_has_every_file_of_data():
    data = SETUP["package-data"]
    for file in (ROOT / "symverify").rglob("*.*"):
        if file.suffix != ".py" and "__pycache__" not in file.parts:
            patterns = data.get("*", []) + data.get(package_of(file), [])
            assert any(fnmatch(file.name, pattern) for pattern in patterns), file
