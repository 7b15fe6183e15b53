"""ONNX in the form that ML-Agents runs: `obs_0` and `action_masks` in, actions out."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, helper, numpy_helper

from sokoban_agents.arrays import Bytes, Floats
from sokoban_agents.errors import SokobanError
from sokoban_agents.models.policy import METADATA_KEY, Metadata, Policy
from sokoban_agents.models.unity_operators import check_operators, rewrite_pooling

OPSET = 13
OBSERVATIONS, MASKS, SCORES = "obs_0", "action_masks", "scores"
SAMPLED_ACTIONS, BEST_ACTIONS = "discrete_actions", "deterministic_discrete_actions"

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


def with_actions(graph: GraphProto, metadata: Metadata) -> bytes:
    """Finish a graph that computes `scores` from `obs_0`, and return the model's bytes."""
    actions = metadata.view.actions
    rewrite_pooling(graph)
    graph.input.append(_batch(MASKS, TensorProto.FLOAT, actions))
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

    # ML-Agents reads these by running the model, so they are outputs and not metadata.
    facts: dict[str, Any] = {"version_number": [3], "memory_size": [0]}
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


def _choice(sampled: bool) -> list[onnx.NodeProto]:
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


def _batch(name: str, kind: int, width: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["batch", width])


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
    check_operators(onnx.load_model_from_string(content).graph, policy.label)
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
