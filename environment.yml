# The pinned toolchain. `make` turns it into .venv/; docs/start/install.md gives the same steps by hand.
name: sokoban
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10.12 # the newest that ML-Agents 1.1.0 accepts
  - numpy=1.23.5
  - pytorch-cpu=2.8.0 # 2.9 changed the ONNX exporter that mlagents-learn relies on
  - numba=0.65
  - dotnet-sdk=10
  - setuptools<80 # mlagents-learn imports pkg_resources
  - pip
  - pip:
      - filelock==3.32.*
      - gymnasium==1.4.*
      - jinja2==3.1.*
      - matplotlib==3.10.*
      - onnx==1.15.0
      - onnxruntime==1.23.*
      - pillow==12.3.*
      - protobuf==3.20.3
      - pydantic==2.14.*
      - pyyaml==6.0.*
      - rich==15.0.*
      - safetensors==0.8.*
      - submitit==1.5.*
      - tensorboard==2.20.*
      - tqdm==4.70.*
      - typer==0.29.*
      - mlagents==1.1.0; platform_machine != "arm64"
      # Apple silicon has no wheel of the grpcio that ML-Agents pins. There it gets these, and
      # `make` installs it without its pins.
      - grpcio==1.53.2; platform_machine == "arm64"
      - cattrs==1.5.0; platform_machine == "arm64"
      - h5py==3.*; platform_machine == "arm64"
      - huggingface-hub; platform_machine == "arm64"
      # Tests and checks
      - gym-sokoban==0.0.6
      - hatchling==1.33.*
      - hypothesis==6.168.*
      - import-linter==2.15.*
      - minari[hdf5]==0.5.3
      - mypy==2.5.*
      - playwright==1.66.*
      - pytest==9.2.*
      - pytest-xdist==3.9.*
      - ruff==0.17.*
      - sb3-contrib==2.9.*
      - scipy==1.15.* # for scripts/ and benchmarks/
      - stable-baselines3==2.9.*
      - types-pyyaml==6.0.*
      - types-tqdm==4.70.*
