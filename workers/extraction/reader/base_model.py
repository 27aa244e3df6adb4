"""The weights of all-MiniLM-L6-v2, taken from the file that the default encoder downloads."""

from pathlib import Path

import numpy as np

from mnemolog.projections.columns import Array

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
