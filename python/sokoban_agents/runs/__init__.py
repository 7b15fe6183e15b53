"""A run's folder, ours or ML-Agents', and every migration of stored data."""

CONFIG_FILE = "configuration.yaml"
MODEL_STEM = "Sokoban"
MODEL_SUFFIXES = (".pkl", ".pt", ".onnx")
