"""ONNX in the form that ML-Agents runs, with `obs_0` and `action_masks` in and actions out, and
putting it where the Unity scene lists it.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from sokoban_agents.arrays import Bytes, Floats
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, write_whole
from sokoban_agents.game.settings import PLANES
from sokoban_agents.models.policy import METADATA_KEY, Metadata, Policy
from sokoban_agents.unity.editor import unity_project
from sokoban_agents.unity.meta import write_meta

OPSET = 13
OBSERVATIONS, MASKS, SCORES = "obs_0", "action_masks", "scores"
SAMPLED_ACTIONS, BEST_ACTIONS = "discrete_actions", "deterministic_discrete_actions"
MEMORY_IN, MEMORY_OUT = "recurrent_in", "recurrent_out"
MODELS = Path("Assets/Sokoban/Resources/Models")

_SETTINGS_VERSION = 1
_IR_VERSION = 7  # the one that came with opset 13; runtimes refuse those newer than themselves
_FORBIDDEN_SCORE = 1e8


def lookup_graph(known: Bytes, scores: Floats) -> GraphProto:
    """A graph that gives the row of `scores` for a known observation, and else the last row.

    For bits x and k, x . (2k - 1) - sum(k) is minus the number of places where they differ. So
    a match scores 0, any other row -1 or less, and an extra row at -0.5 wins if none matches.
    """
    signs = np.vstack([known * np.float32(2) - 1, np.zeros(known.shape[1], np.float32)])
    offsets = np.append(-known.sum(axis=1, dtype=np.float32), -0.5)
    nodes = [
        helper.make_node("MatMul", [OBSERVATIONS, "signs"], ["agreement"]),
        helper.make_node("Add", ["agreement", "offsets"], ["closeness"]),
        helper.make_node("ArgMax", ["closeness"], ["row"], axis=1, keepdims=0),
        helper.make_node("Gather", ["rows", "row"], [SCORES], axis=0),
    ]
    constants = [_floats("signs", signs.T), _floats("offsets", offsets), _floats("rows", scores)]
    inputs = [_batch(OBSERVATIONS, TensorProto.FLOAT, known.shape[1])]
    return helper.make_graph(nodes, "table", inputs, [], constants)


def with_actions(graph: GraphProto, metadata: Metadata, memory_size: int = 0) -> bytes:
    """Finish a graph that computes `scores` from `obs_0`, and return the model's bytes.

    With a `memory_size`, it also computes `recurrent_out` from `recurrent_in`.
    """
    actions = metadata.view.actions
    _rewrite_pooling(graph)
    graph.input.insert(1, _batch(MASKS, TensorProto.FLOAT, actions))
    graph.initializer.extend([_floats("one", 1), _floats("forbidden_score", _FORBIDDEN_SCORE)])
    graph.node.extend(
        [
            helper.make_node("Sub", [MASKS, "one"], ["forbidden"]),
            helper.make_node("Mul", ["forbidden", "forbidden_score"], ["penalty"]),
            helper.make_node("Add", [SCORES, "penalty"], ["masked"]),
            helper.make_node("ArgMax", ["masked"], [BEST_ACTIONS], axis=1, keepdims=1),
            *_choice(metadata.sampled),
        ]
    )
    del graph.output[:]
    graph.output.extend(
        _batch(name, TensorProto.INT64, 1) for name in (SAMPLED_ACTIONS, BEST_ACTIONS)
    )
    graph.output.append(_batch(SCORES, TensorProto.FLOAT, actions))
    if memory_size:
        graph.output.append(_batch(MEMORY_OUT, TensorProto.FLOAT, 1, memory_size))

    # ML-Agents reads these by running the model, so they are outputs and not metadata.
    facts: dict[str, Any] = {"version_number": [3], "memory_size": [memory_size]}
    facts["discrete_action_output_shape"] = [[actions]]
    for name, value in facts.items():
        graph.initializer.append(_floats(f"{name}_value", value))
        graph.node.append(helper.make_node("Identity", [f"{name}_value"], [name]))
        graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, np.shape(value)))

    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="sokoban-agents",
    )
    helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata.stored())})
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _choice(sampled: bool) -> list[NodeProto]:
    if not sampled:
        return [helper.make_node("ArgMax", ["masked"], [SAMPLED_ACTIONS], axis=1, keepdims=1)]
    return [
        helper.make_node("LogSoftmax", ["masked"], ["log_chances"], axis=1),
        helper.make_node(
            "Multinomial",
            ["log_chances"],
            [SAMPLED_ACTIONS],
            sample_size=1,
            dtype=TensorProto.INT64,
        ),
    ]


def _floats(name: str, values: Any) -> TensorProto:
    return numpy_helper.from_array(np.asarray(values, np.float32), name)


def _batch(name: str, kind: int, *shape: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["batch", *shape])


def with_metadata(content: bytes, metadata: Metadata) -> bytes:
    """The same model, which says this of itself."""
    model = onnx.load_model_from_string(content)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, entries | {METADATA_KEY: json.dumps(metadata.stored())})
    return bytes(model.SerializeToString())


def metadata_in(model: onnx.ModelProto, path: Path) -> Metadata | None:
    """What it says of itself. A file that `mlagents-learn` wrote says nothing."""
    text = {entry.key: entry.value for entry in model.metadata_props}.get(METADATA_KEY)
    if text is None:
        return None
    try:
        return Metadata.from_stored(json.loads(text), path)
    except (ValueError, RecursionError):
        raise SokobanError(f"{path} is damaged: its metadata cannot be read.") from None


def exported(policy: Policy) -> bytes:
    """Its ONNX form, if Unity would play that as we do."""
    content = policy.to_onnx()
    _check_operators(onnx.load_model_from_string(content).graph, policy.label)
    return content


def would_lose(path: Path, content: bytes) -> bool:
    """Whether `path` holds anything that the exported model in `content` does not."""
    if not path.exists():
        return False
    new = onnx.load_model_from_string(content)
    try:
        old = onnx.load_model_from_string(path.read_bytes())
        before, after = metadata_in(old, path), metadata_in(new, path)
    except Exception:  # it is not a model at all
        return True
    said = before.model_fields_set if before else ()
    return old.graph != new.graph or any(
        getattr(before, key) != getattr(after, key) for key in said
    )


def export_to_unity(policy: Policy, name: str, force: bool = False) -> Path:
    """Write NAME.onnx and its settings, NAME.json, and return the first one's path.

    Another model of that name is replaced only with `force`.
    """
    policy = policy.for_export()
    content = exported(policy)
    model = place_for(content, name, force)
    settings: dict[str, object] = {
        "version": _SETTINGS_VERSION,
        "view": policy.view.kind,
        "height": policy.view.height,
        "width": policy.view.width,
        "stay": policy.view.stay,
        "sampled": policy.sampled,
        "game": policy.metadata.game,
    }
    if policy.view.planes != PLANES:
        settings["planes"] = policy.view.planes
    if policy.sensor != "vector":
        settings["sensor"] = policy.sensor
    settings_text = json.dumps(settings, indent=2) + "\n"
    for asset, data in ((model, content), (model.with_suffix(".json"), settings_text.encode())):
        write_whole(asset, data)
        write_meta(asset, unity_project())
    return model


def place_for(content: bytes, name: str, force: bool) -> Path:
    """Where the model in `content` goes, if it may."""
    # Unity skips files that start with a dot, and a name must stay inside the folder.
    if not re.fullmatch(r"\w([\w .+=,-]{0,98}[\w+=-])?", name):
        raise SokobanError(
            f"{name!r} cannot name a model in Unity. Choose a --name of letters, digits and dashes."
        )
    model = unity_project() / MODELS / f"{name}.onnx"
    settings = model.with_suffix(".json")
    for asset in (model, settings):
        check_free(asset, force=True)
    if not force and (would_lose(model, content) or (settings.exists() and not model.exists())):
        raise SokobanError(
            f"The Unity project already has another model called '{name}'. "
            "Choose a different --name, or pass --force to replace it."
        )
    return model


# What Unity's inference package plays as ONNX Runtime does. The facts are from the importer and
# `supported-operators.md` of `com.unity.ai.inference` 2.4. The importer refuses an operator that it
# lacks, but only warns of such an attribute, and then ignores it.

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


def _check_operators(graph: GraphProto, name: str) -> None:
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


def _rewrite_pooling(graph: GraphProto) -> None:
    """Turn each average that counts its padding, as PyTorch's do, into a Pad and a plain average.

    The result is the same, and Unity's average never counts padding.
    """
    for index, node in reversed(list(enumerate(graph.node))):
        attributes = _attributes(node)
        if node.op_type != "AveragePool" or not attributes.pop("count_include_pad", 0):
            continue
        if attributes.get("ceil_mode"):
            continue  # no exact form, so `_check_operators` refuses it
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
