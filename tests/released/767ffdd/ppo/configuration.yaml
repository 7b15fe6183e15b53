default_settings: null
behaviors:
  Sokoban:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 256
      learning_rate: 0.0003
      beta: 0.005
      epsilon: 0.2
      lambd: 0.95
      num_epoch: 3
      shared_critic: false
      learning_rate_schedule: linear
      beta_schedule: linear
      epsilon_schedule: linear
    checkpoint_interval: 500000
    network_settings:
      normalize: false
      hidden_units: 8
      num_layers: 1
      vis_encode_type: simple
      memory: null
      goal_conditioning_type: hyper
      deterministic: false
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
        network_settings:
          normalize: false
          hidden_units: 128
          num_layers: 2
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
    init_path: null
    keep_checkpoints: 1
    even_checkpoints: false
    max_steps: 600
    time_horizon: 64
    summary_freq: 200
    threaded: false
    self_play: null
    behavioral_cloning: null
env_settings:
  env_path: /checkout/builds/headless/Sokoban
  env_args:
  - --maps
  - /checkout/results/files/ppo/run_logs/maps-ae634d92.txt
  - --boards
  - '8'
  - --view
  - window
  - --size
  - '5'
  base_port: 40857
  num_envs: 1
  num_areas: 1
  timeout_wait: 60
  seed: 0
  max_lifetime_restarts: 10
  restarts_rate_limit_n: 1
  restarts_rate_limit_period_s: 60
engine_settings:
  width: 84
  height: 84
  quality_level: 5
  time_scale: 20
  target_frame_rate: -1
  capture_frame_rate: 60
  no_graphics: false
  no_graphics_monitor: false
environment_parameters:
  max_steps:
    curriculum:
    - value:
        sampler_type: constant
        sampler_parameters:
          seed: 0
          value: 12
      name: max_steps
      completion_criteria: null
checkpoint_settings:
  run_id: ppo
  initialize_from: null
  load_model: false
  resume: false
  force: true
  train_model: false
  inference: false
  results_dir: /checkout/results/files
torch_settings:
  device: null
debug: false
