"""A PD-SSM's transitions, without their diagonal factor, as an automaton that can forget.

IBM's code takes the largest logit of each row and computes `state @ M`: the row orientation.
"""

import torch

import symverify

torch.manual_seed(0)
task = torch.tensor([[1, 2, 0], [0, 0, 2]])  # turn, and merge the first two states
logits = torch.nn.Parameter(0.1 * torch.randn(2, 3, 3))
optimiser = torch.optim.Adam([logits], lr=0.1)
for _ in range(100):
    command, state = torch.randint(2, (32,)), torch.randint(3, (32,))
    soft = logits.softmax(dim=-1)
    hard = torch.eye(3)[soft.argmax(dim=-1)] - soft.detach() + soft
    after = (torch.eye(3)[state, None] @ hard[command])[:, 0]
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(after, task[command, state]).backward()
    optimiser.step()

report = symverify.assert_proved(
    logits,
    "<turn, merge | turn^3, merge*merge = merge>",
    kind="function",
    logits=True,
    constraint="hard",
    orientation="row",
    names=["turn", "merge"],
    relations_only=True,
)
print(report)
assert (report.monoid.order, report.monoid.is_group) == ("24", False)
