"""Building a small ONNX graph, one operator at a time. `onnx` is slow to import, so it is imported on use."""

from itertools import count

import numpy as np

from mnemolog.projections.columns import Array

_IR_VERSION = 9
_OPERATOR_SETS = {"": 18, "com.microsoft": 1}


class Graph:
    """An ONNX graph from one float tensor, `INPUT`, to another. Values are known by name."""

    INPUT = "input"

    def __init__(self) -> None:
        from onnx import TensorProto, helper

        source = helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, None)
        self._model = helper.make_model(
            helper.make_graph([], "graph", [source], []),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*pair) for pair in _OPERATOR_SETS.items()],
        )
        self._names = (f"v{number}" for number in count())

    def apply(self, operator: str, *inputs: str | Array, **attributes: int | float) -> str:
        """An operator is "Name" or "domain:Name". An array becomes a constant, and "" leaves an input out."""
        from onnx import helper

        domain, _, name = operator.rpartition(":")
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        node = helper.make_node(name, names, [output := next(self._names)], domain=domain)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self._model.graph.node.append(node)
        return output

    def model(self, output: str) -> bytes:
        """Finish the graph with this value as its output, and serialize it."""
        from onnx import TensorProto, helper

        self._model.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        return bytes(self._model.SerializeToString())

    def _constant(self, values: Array) -> str:
        from onnx import numpy_helper

        stored = values if values.dtype == np.int8 else values.astype(np.float32, copy=False)
        self._model.graph.initializer.append(numpy_helper.from_array(stored, name := next(self._names)))
        return name
