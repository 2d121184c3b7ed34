"""Learn a faithful action of A5 from its presentation alone, with no examples, and prove it."""

import torch

import symverify

TEMPERATURE = 0.1  # as deployed: cold enough that nothing drifts at any depth


def learn(presentation, slots, seed=0, starts=64, rounds=20):
    """Many random starts train side by side, and the best is checked after each round."""
    loss = symverify.PresentationLoss(presentation, unitary=True)
    shape = starts, len(loss.presentation.generators), slots, slots
    random = torch.Generator().manual_seed(seed)
    for _ in range(rounds):
        logits = (0.3 * torch.randn(shape, generator=random)).requires_grad_()
        optimiser = torch.optim.Adam([logits], lr=1.5, betas=(0.8, 0.9))
        for _ in range(60):
            optimiser.zero_grad()
            loss(logits.softmax(-2)).sum().backward()
            optimiser.step()
        best = logits.detach()[loss(logits.softmax(-2)).argmin()]
        operators = (best / TEMPERATURE).softmax(-2)
        if symverify.is_proved(operators, presentation):
            return operators
    return None


if __name__ == "__main__":
    operators = learn("<a, b | a^2, b^3, (a*b)^5>", slots=5)
    if operators is None:
        raise SystemExit("No start reached a faithful action. Try more rounds or more slots.")
    print(symverify.assert_proved(operators, "A5"))
