# boxoban_moves for a few minutes, on endless levels from 5x5 to 10x10 with up to four boxes.
# See docs/results/generalisation.md.
agent: move_ppo
threads: 2 # one plays while the other learns
game:
  max_steps: 60
  reward: {step: 0, blocked: 0, push: 0, solved: 1}
training:
  boards: 64
  steps: 1000000 # moves
hyperparameters:
  batch_size: 128
  generated:
    size: 5-10
    boxes: 1-4
    exclude: [5x5/unseen, 7x7/test, 7x7/valid, 10x10/test, 10x10/valid, mixed/test, mixed/valid]
