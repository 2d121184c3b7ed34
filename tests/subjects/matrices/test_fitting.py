"""Matrices fitted to embeddings."""

from itertools import permutations

import numpy as np
import pytest

from symverify import audit, verify
from symverify.errors import Incomplete, InputError

S4 = list(permutations(range(4)))


def fitted(table, group, **options):
    return verify(table, group, kind="matrix", embeddings=True, **options)


def fourier(order=31, frequencies=(3, 14), noise=0.01):
    random = np.random.default_rng(0)
    angles = 2 * np.pi / order * np.outer(np.arange(order), frequencies)
    directions = np.linalg.qr(random.standard_normal((40, 2 * len(frequencies)))).Q.T
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    return 5 + waves @ directions + noise * random.standard_normal((order, 40))


def orbit():
    random = np.random.default_rng(1)
    vector, directions = random.standard_normal(4), random.standard_normal((4, 9))
    return np.array([vector[np.argsort(g)] for g in S4]) @ directions


@pytest.mark.parametrize("noise", [0, 0.01])
def test_frequencies_are_named_once_and_the_headline_says_what_was_assumed(noise):
    table = np.vstack([fourier(noise=noise), np.ones(40)])
    report = fitted({"embed": table.T, "other": np.eye(3)}, "Z31", key="embed", axis=1)
    assert report and report.fit.explained > 0.99
    assert dict(report.page().facts)["parts"] == "frequency 3 of 31, frequency 14 of 31"
    headline = str(report).splitlines()[-1]
    assert all(x in headline for x in ("fitted", "rows 0 to 30 as r^0 to r^30", "the row 31"))


@pytest.mark.parametrize(
    "table",
    [
        np.eye(31),
        np.random.default_rng(0).standard_normal((31, 64)),
        np.random.default_rng(0).standard_normal((31, 4)),
        np.random.default_rng(0).permutation(fourier()),
    ],
)
def test_a_table_without_structure_proves_nothing(table):
    with pytest.raises(Incomplete, match="than noise would"):
        fitted(table, "Z31")


def test_a_damaged_row_counts_against_the_fit():
    table = fourier()
    table[5] = table[20]
    assert not fitted(table, "Z31")


def test_rows_go_by_permutations_or_by_a_multiplication_table():
    named = fitted(orbit(), "S4", elements=[str(list(g)) for g in S4])
    assert named and dict(named.page().facts)["variance"] == "100.0% in [3, 1]"
    backwards = S4[::-1]
    table = [[backwards.index(tuple(b[x] for x in a)) for b in backwards] for a in backwards]
    report = fitted(orbit()[::-1], table)
    assert report and report.representation.degrees == [3]


def test_rows_go_by_their_words_in_a_csv(tmp_path):
    rows = [f"r^{k}," + ",".join(map(str, row)) for k, row in enumerate(fourier())]
    (tmp_path / "t.csv").write_text("\n".join([*rows[::-1], "=" + ",1" * 40]))
    report = fitted(tmp_path / "t.csv", "Z31")
    assert report and report.fit.left_out == ["="]


@pytest.mark.parametrize(
    ("group", "options", "cause"),
    [
        ("S4", {}, "which element each row"),
        ("S4", {"elements": ["s1", "s1^3"]}, "are one element"),
        ("S4", {"elements": ["s1", "s2"]}, "only 2 of 24"),
        ("Z32", {}, "31 rows"),
        (None, {}, "needs the group"),
        ("Z31", {"orientation": "row"}, "no effect"),
    ],
)
def test_the_order_of_the_rows_is_never_guessed(group, options, cause):
    with pytest.raises(InputError, match=cause):
        fitted(fourier(), group, **options)


def test_a_policy_fits_each_checkpoint(tmp_path):
    np.save(tmp_path / "a.npy", fourier())
    np.save(tmp_path / "b.npy", np.eye(31))
    (tmp_path / "rows.txt").write_text("\n".join(map(str, range(31))))
    (tmp_path / "p.toml").write_text(
        'checkpoints = ["*.npy"]\nas = "matrix"\nembeddings = true\npresentation = "Z31"\n'
        'elements = "rows.txt"\n'
    )
    assert [x.verdict for x in audit(tmp_path / "p.toml").findings] == ["proved", "unknown"]
