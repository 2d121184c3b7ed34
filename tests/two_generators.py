"""Presentations on a small step and a long cycle, each with operators that it presents."""


def cycles(degree, *given):
    images = list(range(degree))
    for cycle in map(list, given):
        for slot, image in zip(cycle, cycle[1:] + cycle[:1]):
            images[slot] = image
    return images


def text(operators, relations):
    return f"<{', '.join(operators)} | {', '.join(relations)}>"


def commuting(n):
    return [f"(a*b^-{j}*a*b^{j})^2" for j in range(2, n // 2 + 1)]


def swap_and_cycle(n, relations=None):
    usual = ["a^2", f"b^{n}", f"(a*b)^{n - 1}", "(a*b^-1*a*b)^3", *commuting(n)]
    return {"a": cycles(n, [0, 1]), "b": cycles(n, range(n))}, relations or usual


def moore(n):
    far = [f"[a,b^{j}]^2" for j in range(2, n - 1)]
    return swap_and_cycle(n, ["a^2", f"b^{n}", f"(a*b)^{n - 1}", "[a,b]^3", *far])


def inverses(n):
    far = [f"[a,a^(b^-{j})]" for j in range(2, n // 2 + 1)]
    near = ["a = a^-1", f"b^-{n}", f"(b^-1*a)^{n - 1}", "a*a^b*a = a^b*a*a^b"]
    return dict(reversed(swap_and_cycle(n)[0].items())), far + near


def central_power(n):
    return swap_and_cycle(n, ["a^2", f"b^{n} = (a*b)^{n - 1}", "[a,b]^3", *commuting(n)])


def no_braid(n):
    return swap_and_cycle(n, ["a^2", f"b^{n}", f"(a*b)^{n - 1}", *commuting(n)])


def alternating(n):
    even = n % 2 == 0
    operators = {"a": cycles(n, [0, 1, 2]), "b": cycles(n, [0, 1] * even, range(2, n))}
    pairs = [f"(a^{(-1) ** (j * even)}*b^-{j}*a*b^{j})^2" for j in range(1, n // 2)]
    return operators, ["a^3", f"b^{n - 2}", f"(b*a)^{n - even}", *pairs]


def signed(n):
    operators = {"a": cycles(2 * n, [0, 1], [n, n + 1]), "b": cycles(2 * n, range(2 * n))}
    flip = f"((b*a)^{n - 1})"
    flips = [f"{flip}^2", f"({flip}*a)^4", f"[{flip},a^b]"]
    return operators, ["a^2", f"b^{2 * n}", f"[b^{n},a]", "[a,b]^3", *flips, *commuting(n)]


FORMS = {
    "Coxeter-Moser": swap_and_cycle,
    "Moore": moore,
    "inverses": inverses,
    "central power": central_power,
    "no braid": no_braid,
    "alternating": alternating,
    "signed": signed,
}
