"""A learner's first weights: a new network that suits the game, or those of another model."""

from typing import TYPE_CHECKING, Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import Table, TablePolicy
from sokoban_agents.training.agent import Agent

if TYPE_CHECKING:  # a table never waits for PyTorch to load
    from torch import nn

    from sokoban_agents.networks.move_network import NetworkSettings


def suited_to_game(
    network: "NetworkSettings", agent: Agent[Any], symmetric: bool
) -> "NetworkSettings":
    """A symmetric network could not learn a rule that has a direction, as gravity has."""
    if network.kind in ("imitation", "memory"):
        raise SokobanError(
            f"The network kind `{network.kind}` is another learner's. Use mlp, conv or symmetric."
        )
    if symmetric or network.kind != "symmetric":
        return network
    agent.notes = ("A custom game may not be symmetric, so the network is of the kind conv.",)
    return network.model_copy(update={"kind": "conv"})


def copy_table(source: Policy, own: Policy) -> Table:
    """A copy of the table in `source`, which must be like a learner's `own`."""
    if not isinstance(source, TablePolicy) or (source.view, source.sampled) != (
        own.view,
        own.sampled,
    ):
        raise _misfit(source, own)
    return {key: list(row) for key, row in source.table.items()}


def load_weights(network: "nn.Module", source: Policy, own: Policy) -> None:
    """Copy the weights of `source`. A convolutional network may have had another board size."""
    from sokoban_agents.models.network_policy import NetworkPolicy

    kind = {"kind", "stay", "planes", *(() if own.any_size else ("height", "width"))}
    if not (isinstance(source, NetworkPolicy) and isinstance(own, NetworkPolicy)) or any(
        getattr(source.view, key) != getattr(own.view, key) for key in kind
    ):
        raise _misfit(source, own)
    try:
        network.load_state_dict(source.network.state_dict())
    except RuntimeError:
        raise SokobanError(
            f"The run cannot start from {source.label}, whose network has {source.architecture}. "
            f"This one has {own.architecture}."
        ) from None


def _misfit(source: Policy, own: Policy) -> SokobanError:
    if source.file and source.file.suffix.lower() == ".onnx":
        return SokobanError(
            f"{own.label} cannot start from {source.file}: an ONNX file can only be played. Give "
            "the folder of a run of the same kind of learner, or its model in another format."
        )
    return SokobanError(
        f"{own.label} with a {own.view} cannot start from {source.label} with a {source.view}. "
        "Give the folder of a run of the same kind of learner, with the same view."
    )
