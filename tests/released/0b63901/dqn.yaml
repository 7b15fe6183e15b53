maps: 5x5/test
env: python
device: cpu
game:
  max_steps: 12
training:
  boards: 4
  steps: 204
agent: dqn
hyperparameters:
  warm_up_steps: 40
  batch_size: 8
  replay_size: 100
  exploration_steps: 100
  network:
    kind: symmetric
    channels: 2
    layers: 1
    hidden:
    - 4
