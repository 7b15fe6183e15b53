"""What a Stable-Baselines3 model knows besides `predict`. Nothing here needs that package."""

import gc
from typing import Any

import numpy as np

from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View


def trained_view(model: Any) -> dict[str, Any]:
    """As much of its view as its environment or its observation space records."""
    kind = getattr(getattr(model, "observation_space", None), "view", None)
    known = {"view": kind} if kind in ("board", "window") else {}
    env = getattr(_algorithm_of(model), "env", None)
    if hasattr(env, "has_attr") and env is not None and env.has_attr("view"):
        view = env.get_attr("view", 0)[0]
        if isinstance(view, View) and known.get("view", view.kind) == view.kind:
            return {"view": view.kind, "size": (view.height, view.width)}
    return known


def is_stateless(model: Any) -> bool:
    """Whether its `predict` is a stock one that takes a `state` and never returns one."""
    stock = ("stable_baselines3.", "sb3_contrib.common.maskable.", "sb3_contrib.ppo_mask.")
    methods = [getattr(one, "predict", None) for one in (model, getattr(model, "policy", model))]
    return all(str(getattr(one, "__module__", "")).startswith(stock) for one in methods)


def normalizer_of(model: Any, name: str) -> Any:
    """The `VecNormalize` through which it saw its observations; None if it saw them as they are.

    A saved model leaves those statistics behind, but keeps its last observations, which give it
    away. Stable-Baselines3 has no public name for them.
    """
    algorithm = _algorithm_of(model)
    if not hasattr(algorithm, "get_vec_normalize_env"):
        return None
    wrapper, last = algorithm.get_vec_normalize_env(), getattr(algorithm, "_last_obs", None)
    if wrapper is not None and wrapper.norm_obs:
        if wrapper.obs_rms.count >= 1 or not algorithm.num_timesteps:
            return wrapper
        is_missing = True  # a new wrapper round an old model
    elif isinstance(last, np.ndarray):
        is_missing = bool(np.any((last < 0) | (last % 1 != 0)))  # planes and pixels are whole
    else:  # loading it with an environment clears those, but not the ones that VecNormalize kept
        is_missing = wrapper is None and getattr(algorithm, "_last_original_obs", None) is not None
    if is_missing:
        raise SokobanError(
            f"{name} was trained on normalized observations, and does not have their statistics. "
            "Load it with them, as in PPO.load(path, env=VecNormalize.load(statistics, env)). "
            "If another wrapper changed them, play it through a function that does the same."
        )
    return None


def layers_of(model: Any, name: str) -> tuple[list[Any], bool]:
    """The modules that give its scores, in turn, and whether those are logits to draw from."""
    policy = getattr(model, "policy", model)
    if hasattr(policy, "lstm_actor"):
        raise SokobanError(
            f"{name} has memory, which is not exported. It can still play in the editor "
            "through `sokoban watch --env editor`."
        )
    if hasattr(policy, "q_net"):
        return [policy.q_net], False
    if hasattr(policy, "action_net"):
        actor = policy.mlp_extractor.policy_net
        return [policy.pi_features_extractor, actor, policy.action_net], True
    raise SokobanError(
        f"{name} is not Stable-Baselines3's PPO, A2C or DQN, so its network cannot be found. "
        "Name a PyTorch module that gives a score for each action."
    )


def _algorithm_of(model: Any) -> Any:
    """`model`, or the algorithm whose `policy` it is, since only that knows its environment."""
    if not hasattr(model, "set_training_mode"):  # as every policy of theirs has
        return model
    for holder in gc.get_referrers(model):
        # An object refers to its attributes directly or through its dict, as Python chooses.
        is_its_dict = isinstance(holder, dict) and holder.get("policy") is model
        for owner in gc.get_referrers(holder) if is_its_dict else [holder]:
            if hasattr(type(owner), "get_vec_normalize_env"):
                return owner
    return model
