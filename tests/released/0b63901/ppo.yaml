behaviors:
  Sokoban:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 256
    network_settings:
      hidden_units: 8
      num_layers: 1
    max_steps: 600
    summary_freq: 200
    keep_checkpoints: 1
env_settings:
  env_path: builds/headless/Sokoban
  env_args:
  - --boards
  - '8'
  - --view
  - window
  - --size
  - '5'
  - --maps
  - 5x5/test
environment_parameters:
  max_steps: 12
