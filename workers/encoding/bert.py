"""Running a BERT model on onnxruntime straight from its safetensors file, with no torch and no export.

For a CPU, the layers' weights are rounded to 8-bit integers on loading. The embedding tables stay in the
file, mapped. A call takes one sequence, so its result depends on no other.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from mnemolog.eventlog.errors import EncoderError
from mnemolog.projections.columns import Array
from mnemolog.workers.encoding.onnx_encoder import session_of
from mnemolog.workers.encoding.onnx_graph import Graph
from mnemolog.workers.media import models

_TYPES = {"F32": "<f4", "F16": "<f2"}
_WEIGHT_RANGE = 63  # with the full 127, sums overflow on processors without VNNI


class Transformer:
    """BERT's embeddings and layers. It keeps only the embedding tables of the tensors that it is given."""

    def __init__(
        self, tensors: dict[str, Array], config: dict[str, Any], providers: list[Any], rounded: bool
    ) -> None:
        self._tensors = tensors
        self._session = session_of(self._graph(config, rounded), providers)
        self._tensors = {name: one for name, one in tensors.items() if name.startswith("embeddings.")}

    def states(self, ids: Array, types: Array) -> Array:
        """(tokens, width): the last layer's output."""
        embedded = sum(
            self._tensors[f"embeddings.{table}_embeddings.weight"][rows].astype(np.float32)
            for table, rows in (("word", ids), ("position", np.arange(len(ids))), ("token_type", types))
        )
        states: Array = self._session.run(None, {Graph.INPUT: np.expand_dims(embedded, 0)})[0][0]
        return states

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]

    def _graph(self, config: dict[str, Any], rounded: bool) -> bytes:
        graph, epsilon = Graph(), float(config["layer_norm_eps"])

        def dense(name: str, value: str) -> str:
            weight, bias = self._parameters(name)
            if not rounded:
                return graph.apply("Add", graph.apply("MatMul", value, weight.T), bias)
            scales = np.maximum(np.abs(weight, dtype=np.float32).max(axis=1), 1e-12) / _WEIGHT_RANGE
            integers, zeros = np.rint(weight.T / scales).astype(np.int8), np.zeros(len(scales), np.int8)
            return graph.apply("com.microsoft:DynamicQuantizeMatMul", value, integers, scales, zeros, bias)

        def normalised(name: str, value: str) -> str:
            parameters = self._parameters(f"{name}.LayerNorm")
            return graph.apply("LayerNormalization", value, *parameters, epsilon=epsilon)

        def output(name: str, value: str, skipped: str) -> str:
            # With "Add", onnxruntime would fuse the two into an operator that takes three times as long.
            return normalised(name, graph.apply("Sum", dense(f"{name}.dense", value), skipped))

        states = normalised("embeddings", Graph.INPUT)
        for number in range(config["num_hidden_layers"]):
            layer, heads = f"encoder.layer.{number}", config["num_attention_heads"]
            parts = [dense(f"{layer}.attention.self.{part}", states) for part in ("query", "key", "value")]
            attended = graph.apply("com.microsoft:MultiHeadAttention", *parts, num_heads=heads)
            states = output(f"{layer}.attention.output", attended, states)
            inner = graph.apply("com.microsoft:Gelu", dense(f"{layer}.intermediate.dense", states))
            states = output(f"{layer}.output", inner, states)
        return graph.model(states)


class Bert:
    def __init__(self, files: models.ModelFiles, providers: list[Any], rounded: bool | None = None) -> None:
        config = files.settings("config.json")
        rounded = providers == ["CPUExecutionProvider"] if rounded is None else rounded
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise EncoderError(f"the model in {files.folder} is no BERT; wrap it in an object of your own")
        try:
            self._tensors = {name: one for path in files.weights for name, one in _mapped(path).items()}
            self.states = Transformer(self._tensors, config, providers, rounded).states
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise EncoderError(f"cannot load the model in {files.folder}: {error!r}") from error
        self.tokenizer = models.tokenizer(files.folder / "tokenizer.json")

    @property
    def is_classifier(self) -> bool:
        return "classifier.weight" in self._tensors

    def logits(self, ids: Array, types: Array) -> Array:
        def dense(name: str, vector: Array) -> Array:
            weight, bias = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
            result: Array = (weight * vector).sum(axis=1) + bias
            return result

        return dense("classifier", np.tanh(dense("pooler.dense", self.states(ids, types)[0])))


def _mapped(path: Path) -> dict[str, Array]:
    """A safetensors file's floating-point tensors. It holds a size, a JSON header, then their bytes."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    body = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("bert."): np.frombuffer(
            data, _TYPES[entry["dtype"]], math.prod(entry["shape"]), body + entry["data_offsets"][0]
        ).reshape(entry["shape"])
        for name, entry in dict(json.loads(data[8:body].tobytes())).items()
        if entry.get("dtype") in _TYPES
    }
