"""all-MiniLM-L6-v2, from the file that the default encoder downloads, and its trained updates."""

from pathlib import Path

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.workers.encoding.bert import Transformer

LAYERS, HEADS, EPSILON = 6, 12, 1e-12
CONFIG = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": EPSILON}
TYPES = "embeddings.token_type_embeddings.weight"
_SUFFIX = "_quantized"


def tensors(model: Path) -> dict[str, Array]:
    """As floats, under BERT's usual names. A layer's weight is (outputs, inputs)."""
    import onnx

    graph = onnx.load(model).graph
    stored = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}

    def floats(name: str) -> Array:
        stem = name.removesuffix(_SUFFIX)
        values: Array = (stored[name].astype(np.float32) - stored[f"{stem}_zero_point"]) * stored[
            f"{stem}_scale"
        ]
        return values

    found = {name: values for name, values in stored.items() if values.dtype == np.float32}
    for name in stored:
        if name.startswith("embeddings.") and name.endswith(_SUFFIX):
            found[name.removesuffix(_SUFFIX)] = floats(name)
    for node in graph.node:  # a layer's matrix has no name of its own, but its node has the layer's
        if node.op_type == "MatMulInteger":
            found[".".join([*node.name.split("/")[1:-1], "weight"])] = floats(node.input[1]).T
    return found


def heads_in(weights: Path) -> dict[str, Array]:
    with np.load(weights) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def dense(heads: dict[str, Array], name: str, values: Array) -> Array:
    # Not BLAS, whose threads would spin beside the encoder's and may sum in another order.
    product: Array = np.einsum("...i,oi->...o", values, heads[f"{name}.weight"])
    product += heads[f"{name}.bias"]
    return product


def update(tensors: dict[str, Array], weights: Path) -> dict[str, Array]:
    """Add a trained update to the tensors, and return the heads that were trained with it."""
    trained = heads_in(weights)
    for layer in [name.removesuffix(".up") for name in trained if name.endswith(".up")]:
        tensors[f"{layer}.weight"] += trained.pop(f"{layer}.up") @ trained.pop(f"{layer}.down")
        tensors[f"{layer}.bias"] = trained.pop(f"{layer}.bias")
    tensors[TYPES] = trained.pop("types")
    return trained


class Adapted:
    """The model as it is once `update` has changed the tensors, with the update's heads."""

    def __init__(self, tensors: dict[str, Array], weights: Path) -> None:
        self._heads = update(tensors, weights)
        self._transformer = Transformer(tensors, CONFIG, ["CPUExecutionProvider"], rounded=True)

    def _dense(self, name: str, values: Array) -> Array:
        return dense(self._heads, name, values)
