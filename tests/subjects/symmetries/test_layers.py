"""Each layer of the campaign alone: the rules against eager runs."""

import pytest
import torch
from forging import document
from planted.symmetries import FAMILIES, is_seen_to_break, stack_of

from symverify.checker.recheck import recheck


def layers(breaking):
    return [
        pytest.param(name, layer, id=f"{name}-{number}")
        for name, family in FAMILIES.items()
        for number, layer in enumerate(family.layers[breaking])
    ]


@pytest.mark.parametrize(("name", "layer"), layers(False))
def test_a_layer_that_keeps_the_symmetry_is_proved(name, layer):
    torch.manual_seed(0)
    module, report = stack_of(name, [layer])
    assert not is_seen_to_break(module, FAMILIES[name], 5)
    assert report, report.claims[0].detail
    assert recheck(document(report)).status == 0


@pytest.mark.parametrize(("name", "layer"), layers(True))
def test_a_layer_that_breaks_it_is_refuted_in_its_file(name, layer):
    torch.manual_seed(0)
    module, report = stack_of(name, [layer])
    assert is_seen_to_break(module, FAMILIES[name], 5)
    assert report.verdict == "refuted", report.claims[0].detail
    assert report.culprit.file.endswith("symmetries.py")
