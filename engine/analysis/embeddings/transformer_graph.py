"""The ONNX graph of a BERT-family model, in float32 or with int8 weights.

The input `ids` has the shape (sequences, subwords) and no padding. The outputs are `hidden_1` to `hidden_N`, one per
layer, and `logits` if the model has a classification head.

The int8 graph quantizes each subword's activations with a scale of their own, so a sequence's result does not depend on
the other sequences of its batch. Outlier channels are first scaled into the weights (SmoothQuant, Xiao et al. 2023).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from .checkpoint import TransformerConfig

_MICROSOFT_DOMAIN = "com.microsoft"
_MAX_WEIGHT = 63
"""Weights use 7 bits: with 8, the 16-bit sums of x86 processors without VNNI saturate."""
_MAX_ACTIVATION = 127
_MIN_MAGNITUDE = np.float32(1e-12)


def build_float_graph(config: TransformerConfig, weights: Mapping[str, np.ndarray]) -> tuple[bytes, list[str]]:
    """Return the serialized float32 graph, and the names of its outputs for `build_int8_graph`'s `input_ranges`."""
    builder = _GraphBuilder(config, weights)
    return builder.build_graph(), builder.range_names


def build_int8_graph(
    config: TransformerConfig, weights: Mapping[str, np.ndarray], input_ranges: Mapping[str, np.ndarray]
) -> bytes:
    """Return the serialized int8 graph. `input_ranges` has each linear layer's largest input magnitude per channel."""
    return _Int8GraphBuilder(config, weights, input_ranges).build_graph()


class _GraphBuilder:
    """Each `add_*` method appends nodes and returns the name of their result."""

    def __init__(self, config: TransformerConfig, weights: Mapping[str, np.ndarray]) -> None:
        self.config, self.weights = config, weights
        self.range_names: list[str] = []
        self.model = helper.make_model(
            helper.make_graph([], "transformer", [helper.make_tensor_value_info("ids", TensorProto.INT64, None)], []),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT_DOMAIN, 1)],
            ir_version=10,
        )

    def build_graph(self) -> bytes:
        hidden = self.add_embeddings()
        for index in range(self.config.num_hidden_layers):
            hidden = self.add_output(f"hidden_{index + 1}", self.add_layer(hidden, f"encoder.layer.{index}"))
        if self.config.classifies_texts:
            first_subword = self.add_node("Slice", hidden, np.array([0]), np.array([1]), np.array([1]))
            activation = "Relu" if self.config.model_type == "distilbert" else "Tanh"
            hidden = self.add_node(activation, self.add_affine(first_subword, *self.get_parameters("pooler.dense")))
        if self.config.class_names:
            self.add_output("logits", self.add_affine(hidden, *self.get_parameters("classifier")))
        return bytes(self.model.SerializeToString())

    def add_embeddings(self) -> str:
        positions = self.weights["embeddings.position_embeddings.weight"][self.config.first_position :]
        if (segments := self.weights.get("embeddings.token_type_embeddings.weight")) is not None:
            positions = positions + segments[0]
        used_positions = self.add_node("Slice", positions, np.array([0]), self.add_node("Shape", "ids", start=1))
        subwords = self.add_lookup(self.weights["embeddings.word_embeddings.weight"])
        return self.add_normalized_sum(subwords, used_positions, "embeddings.LayerNorm")

    def add_layer(self, hidden: str, name: str) -> str:
        projections = self.add_linear(hidden, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        query, key, value = (f"{name}.{part}" for part in ("query", "key", "value"))
        self.model.graph.node.append(helper.make_node("Split", [projections], [query, key, value], axis=-1))
        attended = self.add_node(
            "MultiHeadAttention", query, key, value, domain=_MICROSOFT_DOMAIN, num_heads=self.config.num_attention_heads
        )
        attended = self.add_linear(attended, f"{name}.attention.output.dense")
        hidden = self.add_normalized_sum(hidden, attended, f"{name}.attention.output.LayerNorm")
        expanded = self.add_node(
            "Gelu", self.add_linear(hidden, f"{name}.intermediate.dense"), domain=_MICROSOFT_DOMAIN
        )
        contracted = self.add_linear(expanded, f"{name}.output.dense")
        return self.add_normalized_sum(hidden, contracted, f"{name}.output.LayerNorm")

    def add_lookup(self, table: np.ndarray) -> str:
        return self.add_node("Gather", table, "ids")

    def add_linear(self, inputs: str, *names: str) -> str:
        """Apply the linear layers `names` to `inputs`, with their outputs concatenated."""
        self.range_names.append(f"{names[0]}.range")
        self.add_output(self.range_names[-1], self.add_magnitude(inputs, axes=[0, 1]))
        return self.add_affine(inputs, *self.get_parameters(*names))

    def add_affine(self, inputs: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        return self.add_node("Add", self.add_node("MatMul", inputs, matrix), bias)

    def add_normalized_sum(self, first: str, second: str, name: str) -> str:
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        total = self.add_node("Add", first, second)
        return self.add_node("LayerNormalization", total, scale, bias, epsilon=self.config.layer_norm_eps)

    def add_magnitude(self, inputs: str, axes: list[int]) -> str:
        return self.add_node("ReduceMax", self.add_node("Abs", inputs), axes=axes)

    def add_node(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """Append one node. An input is a node's result or a constant."""
        graph, input_names = self.model.graph, []
        for value in inputs:
            if not isinstance(value, str):
                graph.initializer.append(
                    numpy_helper.from_array(np.asarray(value), f"constant_{len(graph.initializer)}")
                )
            input_names.append(value if isinstance(value, str) else graph.initializer[-1].name)
        output_name = f"node_{len(graph.node)}"
        graph.node.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def add_output(self, name: str, value: str) -> str:
        self.model.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def get_parameters(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix, of shape (inputs, outputs), and the bias of the concatenated linear layers `names`."""
        matrix = np.concatenate([self.weights[f"{name}.weight"] for name in names]).T
        return matrix, np.concatenate([self.weights[f"{name}.bias"] for name in names])


class _Int8GraphBuilder(_GraphBuilder):
    def __init__(
        self, config: TransformerConfig, weights: Mapping[str, np.ndarray], input_ranges: Mapping[str, np.ndarray]
    ) -> None:
        super().__init__(config, weights)
        self.input_ranges = input_ranges

    def add_lookup(self, table: np.ndarray) -> str:
        values, scales = _quantize_matrix(table, axis=1, max_value=_MAX_ACTIVATION)
        rows = self.add_node("Cast", self.add_node("Gather", values, "ids"), to=TensorProto.FLOAT)
        return self.add_node("Mul", rows, self.add_node("Gather", scales, "ids"))

    def add_linear(self, inputs: str, *names: str) -> str:
        matrix, bias = self.get_parameters(*names)
        input_range = self.input_ranges[f"{names[0]}.range"].ravel()
        # The calibration texts leave many channels of a feed-forward layer inactive, so only outliers are trusted.
        input_range = np.maximum(input_range, np.quantile(input_range, 0.9, method="lower"))
        smoothing = np.sqrt(input_range / np.abs(matrix).max(axis=1).clip(_MIN_MAGNITUDE))
        values, column_scales = _quantize_matrix(matrix * smoothing[:, None], axis=0, max_value=_MAX_WEIGHT)
        smoothed = self.add_node("Div", inputs, smoothing)
        magnitudes = self.add_node("Max", self.add_magnitude(smoothed, axes=[-1]), _MIN_MAGNITUDE)
        row_scales = self.add_node("Div", magnitudes, np.float32(_MAX_ACTIVATION))
        unit_scale, zero_point = np.float32(1), np.uint8(128)
        quantized = self.add_node("QuantizeLinear", self.add_node("Div", smoothed, row_scales), unit_scale, zero_point)
        product = self.add_node(
            "MatMulIntegerToFloat",
            *(quantized, values, unit_scale, column_scales.ravel(), zero_point),
            domain=_MICROSOFT_DOMAIN,
        )
        return self.add_node("Add", self.add_node("Mul", product, row_scales), bias)


def _quantize_matrix(matrix: np.ndarray, axis: int, max_value: int) -> tuple[np.ndarray, np.ndarray]:
    """Return int8 values of at most `max_value` in magnitude, and the scales, which are shared along `axis`."""
    scales = np.abs(matrix).max(axis=axis, keepdims=True).clip(_MIN_MAGNITUDE) / max_value
    return np.rint(matrix / scales).astype(np.int8), scales
