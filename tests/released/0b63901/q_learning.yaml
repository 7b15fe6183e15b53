maps: 5x5/test
env: python
device: cpu
game:
  max_steps: 12
training:
  boards: 4
  steps: 204
  plateau: {}
agent: q_learning
