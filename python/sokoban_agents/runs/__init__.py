"""A run's folder, ours or ML-Agents', and every migration of stored data."""

CONFIG_FILE = "configuration.yaml"
SUMMARY_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.pkl"
EPISODES_FILE = "episodes.csv"
EVENTS_FILE = "events.out.tfevents.0.sokoban"
VALIDATION_FILE = "validation.csv"
VALIDATION_EVENTS_FILE = "validation/events.out.tfevents.0.sokoban"
BEST = "best"
VALIDATION_SETTINGS = f"{BEST}/validation.json"
LOGS = "run_logs"
MODEL_STEM = "Sokoban"
MODEL_SUFFIXES = (".pkl", ".safetensors", ".pt", ".onnx")

DEFAULT_MAPS = "5x5/train"
"""What a run trains on if it is given no maps and generates none."""
