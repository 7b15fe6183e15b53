version: 1
agent: dqn
seed: 0
maps: null
env: python
device: cpu
threads: 1
game:
  view: board
  size: null
  stay: false
  max_steps: 12
  mask: none
  symmetry: false
  end_on_deadlock: false
  scale_deadlock: false
  reward:
    step: -0.01
    blocked: -0.1
    push: 0.1
    solved: 10.0
    box_on_goal: 0.0
    box_off_goal: 0.0
    distance: 0.0
    time: 0.0
    deadlock: 0.0
training:
  schedule: curriculum
  boards: 4
  steps: 204
  episodes: null
  wins_in_a_row: 10
  steps_per_level: 50000
  curriculum:
    stages:
    - size:
      - 5
      - 5
      boxes:
      - 1
      - 1
      moves:
      - 1
      - 200
    - size:
      - 6
      - 6
      boxes:
      - 1
      - 1
      moves:
      - 1
      - 200
    exclude: []
    pool: 8
    episodes: 8
    promote_at: 0.1
  plateau: null
  log_every: 1
  checkpoint_seconds: 30.0
hyperparameters:
  network:
    kind: conv
    hidden:
    - 4
    channels: 2
    layers: 1
    duelling: true
  learning_rate: 0.001
  weight_decay: 0.0
  gamma: 0.9
  horizon: 3
  double: true
  symmetries: true
  averaged: true
  epsilon: 0.1
  exploration_steps: 100
  replay_size: 100
  warm_up_steps: 40
  batch_size: 8
  steps_per_update: 32
  target_rate: 0.02
  mask_margin: 0.1
reader: 2
