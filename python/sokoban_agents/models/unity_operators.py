"""The ONNX that Unity's inference package plays as ONNX Runtime does.

The facts are from `supported-operators.md` and the importer of `com.unity.ai.inference` 2.4. The
importer refuses an operator that it lacks, but only warns of such an attribute and then ignores it.
"""

from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

from sokoban_agents.errors import SokobanError

_OPERATORS = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization
    Bernoulli BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike Ceil Celu Clip
    Compress Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DFT DepthToSpace Div
    Dropout Einsum Elu Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gemm
    GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GridSample HammingWindow HannWindow
    HardSigmoid HardSwish Hardmax Identity InstanceNormalization IsInf IsNaN LRN LSTM
    LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax MatMul Max MaxPool Mean
    MelWeightMatrix Min Mish Mod Mul Multinomial Neg NonMaxSuppression NonZero Not OneHot Or PRelu
    Pad Pow RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1
    ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare Relu Reshape Resize RoiAlign Round STFT Scatter ScatterElements ScatterND Selu
    Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt
    Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Upsample Where Xor
"""
OPERATORS = frozenset(_OPERATORS.split())

_INTERPOLATIONS = ("nearest", "linear")
_ALLOWED_VALUES: dict[str, dict[str, tuple[Any, ...]]] = {
    "AveragePool": {"ceil_mode": (0,), "count_include_pad": (0,), "dilations": (1,)},
    "BatchNormalization": {"spatial": (1,), "training_mode": (0,)},
    "Constant": {"sparse_value": (), "value_string": (), "value_strings": ()},
    "ConvTranspose": {"output_shape": ()},
    "LayerNormalization": {"axis": (-1,)},
    "MaxPool": {"ceil_mode": (0,), "dilations": (1,), "storage_order": (0,)},
    "Resize": {
        "mode": _INTERPOLATIONS,
        "coordinate_transformation_mode": (
            *("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"),
        ),
        "antialias": (0,),
        "cubic_coeff_a": (-0.75,),
        "exclude_outside": (0,),
        "extrapolation_value": (0,),
    },
    "Upsample": {"mode": _INTERPOLATIONS},
}
"""The attributes that Unity honours only at these values. A list is judged item by item."""

_FIRST_OUTPUT_ONLY = ("BatchNormalization", "Dropout", "MaxPool")


def check_operators(graph: GraphProto, name: str) -> None:
    """Refuse a graph that Unity would not import, or would play differently."""
    for node in graph.node:
        if unsupported := _unsupported_part(node):
            raise SokobanError(
                f"{name} uses {unsupported}, which Unity does not support. Change that layer, or "
                "play it in the editor through `sokoban watch --env editor`."
            )


def _unsupported_part(node: NodeProto) -> str | None:
    if node.op_type not in OPERATORS:
        return str(node.op_type)
    if node.op_type in _FIRST_OUTPUT_ONLY and any(node.output[1:]):
        return f"the second output of {node.op_type}"
    attributes = _attributes(node)
    for key, allowed in _ALLOWED_VALUES.get(node.op_type, {}).items():
        value = attributes.get(key, [])
        if any(one not in allowed for one in (value if isinstance(value, list) else [value])):
            return f"{node.op_type} with {key}={value!r:.40}"
    return None


def rewrite_pooling(graph: GraphProto) -> None:
    """Turn each average that counts its padding, as PyTorch's do, into a Pad and a plain average.

    The result is the same, and Unity's average never counts padding.
    """
    for index, node in reversed(list(enumerate(graph.node))):
        attributes = _attributes(node)
        if node.op_type != "AveragePool" or not attributes.pop("count_include_pad", 0):
            continue
        if attributes.get("ceil_mode"):
            continue  # no exact form, so `check_operators` refuses it
        pads, source = attributes.pop("pads", []), node.input[0]
        if any(pads):
            before, after = np.reshape(pads, (2, -1))
            widths = np.array([0, 0, *before, 0, 0, *after], np.int64)  # none for boards, channels
            padded, widths_name = f"{node.output[0]}_padded", f"{node.output[0]}_pads"
            graph.initializer.append(numpy_helper.from_array(widths, widths_name))
            graph.node.insert(index, helper.make_node("Pad", [source, widths_name], [padded]))
            index, source = index + 1, padded
        plain = helper.make_node("AveragePool", [source], list(node.output), **attributes)
        graph.node[index].CopyFrom(plain)


def _attributes(node: NodeProto) -> dict[str, Any]:
    values = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    return {
        key: value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in values.items()
    }
