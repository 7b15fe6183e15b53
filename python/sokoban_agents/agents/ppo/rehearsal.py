"""Only until studies use the Trainer."""

CHECKPOINTS = "*/checkpoint.pt"
