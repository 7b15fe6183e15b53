title: Released
test_env: python
shared:
  maps: 5x5/test
  env: python
  game:
    max_steps: 12
agents:
  Q: q_learning.yaml
  DQN: dqn.yaml
  PPO: ppo.yaml
  Given:
    model: sarsa
level_sets:
  Test:
    maps: 5x5/test
    first: 3
    episodes: 2
    max_steps: 12
