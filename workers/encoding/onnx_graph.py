"""Writing a small ONNX graph. The format is a protocol buffer, of which only a few fields are needed."""

import struct
from itertools import count

import numpy as np

from mnemolog.projections.columns import Array

_FLOAT, _INT8 = 1, 3  # tensor types
_FLOAT_ATTRIBUTE, _INT_ATTRIBUTE = 1, 2
_IR_VERSION = 9
_OPERATOR_SETS = {"": 18, "com.microsoft": 1}


def _varint(number: int) -> bytes:
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def _field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _floats_named(name: str) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, _FLOAT)))


class Graph:
    """From one float tensor, `INPUT`, to another. A value is known by its name."""

    INPUT = "input"

    def __init__(self) -> None:
        self._parts = [_field(2, "graph"), _field(11, _floats_named(self.INPUT))]
        self._names = (f"v{number}" for number in count())

    def apply(self, operator: str, *inputs: str | Array, **attributes: int | float) -> str:
        """An operator is "Name" or "domain:Name". An array becomes a constant, and "" leaves an input out."""
        domain, _, name = operator.rpartition(":")
        node = [_field(1, given if isinstance(given, str) else self._constant(given)) for given in inputs]
        node += [_field(2, output := next(self._names)), _field(4, name), _field(7, domain)]
        for key, value in attributes.items():
            place, kind = (3, _INT_ATTRIBUTE) if isinstance(value, int) else (2, _FLOAT_ATTRIBUTE)
            node.append(_field(5, _field(1, key) + _field(place, value) + _field(20, kind)))
        self._parts.append(_field(1, b"".join(node)))
        return output

    def model(self, output: str) -> bytes:
        graph = b"".join([*self._parts, _field(12, _floats_named(output))])
        sets = (_field(8, _field(1, domain) + _field(2, number)) for domain, number in _OPERATOR_SETS.items())
        return b"".join([_field(1, _IR_VERSION), *sets, _field(7, graph)])

    def _constant(self, values: Array) -> str:
        kind, stored = (_INT8, values) if values.dtype == np.int8 else (_FLOAT, values.astype("<f4"))
        tensor = [*(_field(1, size) for size in values.shape), _field(2, kind), _field(9, stored.tobytes())]
        self._parts.append(_field(5, b"".join(tensor) + _field(8, name := next(self._names))))
        return name
