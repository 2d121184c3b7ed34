"""Reading, using, exporting and showing matrices in any basis."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import symverify
from symverify import verify
from symverify.errors import InputError, Refuted

BASIS = np.array([[2.0, 1], [0, 1]])
TURN, FLIP = np.array([[1, -1], [1, 0]]), np.array([[0, 1], [1, 0]])
D6 = {name: BASIS @ x @ np.linalg.inv(BASIS) for name, x in (("r", TURN), ("s", FLIP))}
Q8 = {"i": np.array([[1j, 0], [0, -1j]]), "j": np.array([[0, 1], [-1, 0]])}


def test_a_rotation_is_not_a_failed_permutation():
    report = verify(D6, "D6")
    assert report.verdict == "refuted" and 'kind="matrix"' in report.claims[0].detail.split(". ")[0]
    assert "matrix" not in " ".join(verify(3 * TURN + 0.5).notes)
    with pytest.raises(InputError, match='kind="matrix"'):
        verify(Q8)


def test_the_jobs_on_groups_take_matrices():
    assert symverify.group_order(Q8, kind="matrix") == 8
    assert sum(symverify.cayley(D6, kind="matrix").growth) == 12
    assert verify(D6, symverify.present(D6, kind="matrix"), kind="matrix")
    assert verify(D6, kind="matrix").permutations["r"].order() == 6
    assert symverify.derive(D6, "s*r^5*s", kind="matrix").word == ["r"]
    assert not symverify.is_member(D6, 2 * np.eye(2), kind="matrix")
    with pytest.raises(Refuted):
        symverify.derive(Q8, "[[1, 0], [0, -1]]", kind="matrix")


@pytest.mark.parametrize("named", [D6, Q8])
def test_a_derived_word_multiplies_out_to_the_target(named):
    a, b = named.values()
    for target in (a @ b, b @ a, a @ a @ b, np.eye(2)):
        found, product = symverify.derive(named, target + 1e-4, kind="matrix"), np.eye(2)
        for name in found.word:
            product = named[name] @ product
        assert np.allclose(product, target) and found.error < 1e-9


def test_every_reader_gives_the_same_complex_matrices(tmp_path):
    tensors = {name: torch.tensor(x).to(torch.complex64) for name, x in Q8.items()}
    np.savez(tmp_path / "q.npz", **Q8)
    torch.save(tensors, tmp_path / "q.pt")
    save_file(tensors, tmp_path / "q.safetensors")
    parts = {name: {"real": x.real.tolist(), "imag": x.imag.tolist()} for name, x in Q8.items()}
    (tmp_path / "parts.json").write_text(json.dumps(parts))
    (tmp_path / "q.json").write_text('{"i": [["1j", 0], [0, "-1i"]], "j": [[0, 1], [-1, 0]]}')
    (tmp_path / "q.txt").write_text("i = [[1j, 0], [0, -1j]]\nj = [[0, 1], [-1, 0]]")
    inputs = list(tmp_path.iterdir())
    for name, x in Q8.items():
        np.savetxt(tmp_path / f"{name}.csv", x, delimiter=",")
    for given in [*inputs, [tmp_path / "i.csv", tmp_path / "j.csv"]]:
        assert np.array_equal(verify(given, kind="matrix").stored.values, list(Q8.values())), given


def test_gaps_matrices_act_on_rows(tmp_path):
    path = tmp_path / "q.g"
    path.write_text("i := [[E(4), 0],\n [0, E(4)^3]];;\nj := [[0,1],[-1,0]];\nG := Group(i, j);")
    with pytest.raises(InputError, match="act on rows"):
        verify(path, kind="matrix")
    found = verify(path, kind="matrix", orientation="row").stored.values
    assert np.array_equal(found.mT, list(Q8.values()))


def test_whole_numbers_are_never_taken_for_an_index(tmp_path):
    (tmp_path / "m.csv").write_text("1,1,2\n0,1,0\n1,0,1")
    assert verify(tmp_path / "m.csv", kind="matrix").slots == 3
    (tmp_path / "m.csv").write_text(",A,B,C\nA,0,1,2\nB,1,2,0\nC,2,0,1")
    with pytest.raises(InputError, match="one matrix or an image list"):
        verify(tmp_path / "m.csv", kind="matrix")
    assert symverify.group_order([[-1]], kind="matrix") == 2
    assert symverify.group_order(np.array([[1j]]), kind="matrix") == 4


@pytest.mark.parametrize("extension", ["npy", "npz", "safetensors"])
def test_an_export_keeps_basis_orientation_and_format_however_the_input_drifts(tmp_path, extension):
    noisy = {name: (x.T + 3e-4).astype(np.float32) for name, x in D6.items()}
    path, options = tmp_path / f"out.{extension}", {"kind": "matrix", "orientation": "row"}
    assert not verify(noisy, "D6", depth=10_000, **options)
    found = symverify.export(noisy, path, "D6", depth=10_000, **options)
    assert np.allclose(found["r"], D6["r"].T, atol=0.01)
    again = verify(path, "D6", **options)
    assert again.stored.dtype == "float32" and again.representation.distance < 1e-5
    assert np.allclose(again.stored.values[0], D6["r"], atol=0.01)


def test_permutations_that_drift_are_exported_and_wrong_ones_are_not():
    leaky = 0.998 * FLIP + 0.001
    assert not verify(leaky, "Z2", depth=1_000)
    assert len(symverify.export(leaky, None, "Z2", depth=1_000).names) == 1
    with pytest.raises(Refuted):
        symverify.export(leaky, None, "Z3", depth=1_000)


def test_pages_speak_of_matrices(tmp_path):
    report = verify(Q8, kind="matrix", claims=["i*j = j*i", "i != j"])
    assert "2 complex matrices in 2 dimensions" in str(report)
    assert not any(word in str(report) for word in ("slot", "leak", "ends as"))
    report.save(tmp_path / "r.html")
    assert all(
        x in (tmp_path / "r.html").read_text() for x in ("new basis", "unit circle", "Characters")
    )
    assert dict(verify(FLIP, kind="matrix").page().facts)["kept"] == "x1 + x2"
    assert str(verify(D6, "D5", kind="matrix", claims="r^2 = s")).count("rests on exact") == 1


class Quaternions(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.tensor(np.array(list(Q8.values()))))

    def forward(self, command):
        return self.table[command]


def test_a_module_may_return_complex_matrices():
    report = verify((Quaternions(), (torch.arange(2),)), kind="matrix")
    assert np.array_equal(report.stored.values, list(Q8.values()))


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ({"w.real": TURN, "w.imag": FLIP}, {}, "half of a complex"),
        (np.ones((3, 2, 2, 2)), {}, "imaginary parts"),
        (Q8, {"logits": True}, "not logits"),
        (Q8, {"claims": "i = (1,2)"}, "no slots"),
        (Q8, {"elements": ["i", "j"]}, "embeddings"),
    ],
)
def test_what_makes_no_sense_for_matrices_is_refused(given, options, cause):
    with pytest.raises(InputError, match=cause):
        verify(given, kind="matrix", **options)


def test_a_cayley_graph_of_matrices_names_elements_by_words(tmp_path):
    found = symverify.cayley(Q8, kind="matrix")
    for extension in ("graphml", "dot"):
        found.save(tmp_path / f"g.{extension}")
    assert found.graph.nodes[1] == {"distance": 1, "word": "i"}
