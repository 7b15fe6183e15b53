"""One Gymnasium interface over the mirror and the players."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# A class is stored by its module's name in a Stable-Baselines3 model, a Minari dataset and a
# pickled state. Such files from version 0.2 hold these names.
_STORED_NAMES = {
    "_spaces": {"Action": "vector", "Actions": "vector", "BoardText": "observations"},
    "_paced": {"State": "autoreset"},
    "_boxoban": {"BoxobanEnv": "boxoban", "BoxobanVectorEnv": "boxoban"},
}


def _find(homes: dict[str, str], name: str) -> object:
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{homes[name]}"), name)


for _stored, _homes in _STORED_NAMES.items():
    _module = sys.modules[f"{__name__}.{_stored}"] = ModuleType(f"{__name__}.{_stored}")
    vars(_module)["__getattr__"] = partial(_find, _homes)
