"""One file or folder for each learner. `training/registry.py` lists them."""
