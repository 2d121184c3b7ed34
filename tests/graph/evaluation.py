"""A graph as a report holds it, run in NumPy. This shares no code with the checker."""

import numpy as np
from scipy.special import expit, logsumexp, softmax

FUNCTIONS = {"sigmoid": expit, "exp": np.exp, "tanh": np.tanh}
COMPARISONS = {"gt": np.greater, "ge": np.greater_equal, "eq": np.equal}
POINTWISE = {
    "add": np.add,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "where": np.where,
    "matmul": np.matmul,
}
ALONG = {"sum": np.sum, "amax": np.max, "logsumexp": logsumexp}


def evaluated(graph, random, signed=True):
    """Every value, on random weights and inputs. Inputs are not negative unless `signed`."""
    values = []
    with np.errstate(all="ignore"):
        for value in graph["values"]:
            operands = [values[number] for number in value["operands"]]
            made = _made(value, operands, random, signed)
            values.append(np.broadcast_to(made, value["shape"]).astype(float))
    return values


def _made(value, operands, random, signed):
    kind, shape, detail = value["kind"], value["shape"], value["detail"]
    match kind:
        case "source":
            drawn = random.normal(size=shape) * random.choice([0.3, 3])
            return drawn if signed or detail == "weight" else np.abs(drawn)
        case "constant":
            return np.resize(np.array(detail, float), shape)
        case "move":
            entries = np.concatenate([operand.ravel() for operand in operands])
            if isinstance(detail, dict):
                strides = [stride for _, stride in detail["steps"]]
                return entries[
                    detail["start"] + np.tensordot(strides, np.indices(shape), 1).astype(int)
                ]
            return (entries if detail is None else entries[detail]).reshape(shape)
        case "function":
            return FUNCTIONS[detail](*operands)
        case "compare":
            return COMPARISONS[detail](*operands)
        case "softmax":
            return softmax(*operands, axis=tuple(detail))
    if kind in ALONG:
        return ALONG[kind](*operands, axis=tuple(detail), keepdims=True)
    return POINTWISE[kind](*operands)
