# Boxoban from rewards alone, move by move. With no --maps it plays generated levels of that kind.
# It needs no rule, so it trains in a custom game too. See docs/results/boxoban.md.
agent: move_ppo
threads: 2 # one plays while the other learns
game:
  max_steps: 120
  reward: {step: 0, blocked: 0, push: 0, solved: 1}
training:
  boards: 128
  steps: 20000000 # moves
hyperparameters:
  channels: 48
  layers: 12
  generated:
    size: 10
    boxes: 4
    exclude: [10x10/valid, 10x10/test, mixed/valid, mixed/test]
