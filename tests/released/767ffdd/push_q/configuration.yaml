version: 1
agent: push_q
seed: 0
maps: 5x5/test
env: python
device: cpu
threads: 1
game:
  view: board
  size: null
  stay: false
  max_steps: 20
  mask: none
  symmetry: false
  end_on_deadlock: false
  scale_deadlock: false
  reward:
    step: 0.0
    blocked: 0.0
    push: 0.0
    solved: 1.0
    box_on_goal: 0.0
    box_off_goal: 0.0
    distance: 0.0
    time: 0.0
    deadlock: 0.0
training:
  schedule: random
  boards: 4
  steps: 204
  episodes: null
  wins_in_a_row: 10
  steps_per_level: 50000
  curriculum: null
  plateau: null
  log_every: 1
  checkpoint_seconds: 30.0
hyperparameters:
  channels: 8
  layers: 2
  learning_rate: 0.019
  gamma: 0.96
  trace: 0.6
  tries: 5
  noise: 0.12
  easier_copies: true
  round_length: 16
  surprise: 0.3
  replay_size: 30000
  reuse: 2.0
  batch_size: 8
  policy_weight: 0.35
  plan_weight: 12.0
  density: 0.05
  density_weight: 0.002
  generated:
    size:
    - 10
    - 10
    boxes:
    - 4
    - 4
    exclude: []
reader: 2
