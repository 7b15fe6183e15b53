"""How an mlagents-learn run went, from the trainer's own records."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sokoban_agents.runs import MODEL_STEM
from sokoban_agents.runs.mlagents import LOGS, stock_agent
from sokoban_agents.unity.players import EDITOR


def summary_of(run: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a `run.json`. Its `seconds` cover only the latest stretch of training."""
    status = _read_log(run / LOGS / "training_status.json").get(MODEL_STEM, {})
    steps = status.get("final_checkpoint", {}).get("steps", 0)
    budget = (config["behaviors"].get(MODEL_STEM) or {}).get("max_steps", 0)
    finished = 0 < budget <= steps and (run / f"{MODEL_STEM}.onnx").is_file()
    settings = config.get("env_settings") or {}
    return {
        "agent": stock_agent(config),
        "seed": settings.get("seed", -1),
        "env": settings.get("env_path") or EDITOR,
        "finished": finished,
        "stop_reason": f"reached {budget:,} steps" if finished else "interrupted",
        "steps": steps,
        "episodes": None,
        "seconds": round(_read_log(run / LOGS / "timers.json").get("total", 0), 2),
    }


def _read_log(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):  # the trainer was killed before or while writing it
        return {}
