# dqn_7x7 with ice on a fifth of the floor. It needs the game of examples/ice.patch.
# docs/guides/custom-games.md goes through it.
agent: dqn
game:
  max_steps: 40
  mask: deadlock
  end_on_deadlock: true
  reward: {step: 0, blocked: -0.05, push: 0, solved: 1, box_on_goal: 0.1, box_off_goal: -0.1}
training:
  schedule: curriculum
  boards: 128
  steps: 700000
  curriculum:
    pool: 2000
    episodes: 2000
    promote_at: 0.6
    stages:
      - {size: 7, boxes: 1-2, moves: 1-4, tile: {"~": 0.2}}
      - {size: 7, boxes: 1-2, moves: 3-8, tile: {"~": 0.2}}
      - {size: 7, boxes: 2, moves: 4-12, tile: {"~": 0.2}}
      - {size: 7, boxes: 2, moves: 6-200, tile: {"~": 0.2}}
hyperparameters:
  network: {kind: conv, channels: 32, layers: 4, hidden: [64], duelling: true}
  assume_symmetry: true # ice has no direction
  learning_rate: 2e-3
  gamma: 0.92
  horizon: 4
  epsilon: 0.1
  replay_size: 200000
  batch_size: 128
  steps_per_update: 64
  target_rate: 0.05
  mask_margin: 0.05
