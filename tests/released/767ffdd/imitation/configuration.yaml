version: 1
agent: imitation
seed: 0
maps: 5x5/test
env: python
device: cpu
threads: 1
game:
  view: board
  size: null
  stay: false
  max_steps: 200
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
  schedule: random
  boards: 1
  steps: 100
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
  learning_rate: 0.015
  batch_squares: 256
  positions_per_level: 24
  play_every: 2
  mistake_share: 0.03
  generated:
    share: 0.1
    kinds:
    - size:
      - 6
      - 10
      boxes:
      - 1
      - 4
      moves:
      - 1
      - 200
    exclude: []
reader: 2
