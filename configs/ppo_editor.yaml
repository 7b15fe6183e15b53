# PPO in the Unity editor: run `mlagents-learn configs/ppo_editor.yaml`, then press Play.
# The view and the number of boards come from the Inspector, in either scene.
behaviors:
  Sokoban:
    trainer_type: ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 0.001
      beta: 0.03
      beta_schedule: constant
      epsilon: 0.2
      lambd: 0.9
      num_epoch: 3
    network_settings:
      hidden_units: 128
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.9
    max_steps: 400000
    time_horizon: 32
    summary_freq: 20000
    checkpoint_interval: 100000

env_settings:
  env_path: null # no player, so the trainer waits for the editor
  timeout_wait: 600 # seconds in which to press Play

environment_parameters:
  max_steps: 30
  symmetry: 1
  end_on_deadlock: 1
  reward_deadlock: -3
