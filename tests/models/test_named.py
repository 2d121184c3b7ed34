from symverify.models.named import load_named

FROZEN = """
import torch

class Frozen(torch.nn.Dropout):
    def train(self, mode=True):
        super().train(mode)
"""


def test_a_train_method_need_not_return_the_module(tmp_path):
    (file := tmp_path / "frozen.py").write_text(FROZEN)
    assert not load_named(f"{file}:Frozen", None, None, [(1, 3)]).module.training
