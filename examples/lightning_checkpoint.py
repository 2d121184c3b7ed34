"""Verify a Lightning checkpoint as it was saved: its hyperparameters build the class."""

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import symverify


class Shuffler(lightning.LightningModule):
    def __init__(self, slots: int, commands: int, temperature: float = 1.0, lr: float = 0.1):
        super().__init__()
        self.save_hyperparameters()
        self.logits = nn.Embedding(commands, slots * slots)

    def forward(self, command: torch.Tensor) -> torch.Tensor:
        logits = self.logits(command).unflatten(-1, (self.hparams.slots, self.hparams.slots))
        return (logits / self.hparams.temperature).softmax(dim=-2)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        command, images = batch
        return nn.functional.nll_loss(self(command).log(), images)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)


def main() -> None:
    lightning.seed_everything(0, verbose=False)
    swaps = TensorDataset(torch.arange(2), torch.tensor([[1, 0, 2], [0, 2, 1]]))
    trainer = lightning.Trainer(max_epochs=60, accelerator="cpu", barebones=True)
    trainer.fit(Shuffler(3, 2, temperature=0.25), DataLoader(swaps, batch_size=2))
    trainer.save_checkpoint("shuffler.ckpt")

    # The same as: symverify verify shuffler.ckpt --model lightning_checkpoint.py:Shuffler -p S3
    print(symverify.assert_proved("shuffler.ckpt", "S3", model=f"{__file__}:Shuffler"))


if __name__ == "__main__":  # `model=` imports this file, which must not train again
    main()
