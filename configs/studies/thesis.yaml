# `make thesis`. docs/results/thesis.md discusses the results, and docs/guides/studies.md explains the keys.
title: The thesis, run again
description: >-
  The experiments of Blom and Alzein's thesis (Chalmers, 2026). Four agents train in the Python
  mirror on 100 small maps, staying on each until ten wins in a row or 50,000 steps. The thesis does
  not publish its maps, so ours are generated and the figures will differ.
source: The thesis
seeds: 2
measures: [win_rate, accuracy, pooled_win_rate]
curves: accuracy

shared:
  env: python
  tested_on: [Unseen maps, Ten test maps, Training maps]

agents:
  Random:
    config: random
    published: {mastered: 14, Ten test maps: {pooled_win_rate: 0.26}}
  REINFORCE:
    config: reinforce
    seeds: 5 # its result varies the most
    published: {mastered: 51, Ten test maps: {pooled_win_rate: 0.127}}
  SARSA:
    config: sarsa
    published: {mastered: 100, Ten test maps: {pooled_win_rate: 0}}
  Q-learning:
    config: q_learning
    published: {mastered: 100, Ten test maps: {pooled_win_rate: 0}}
  PPO:
    config: ppo_thesis
    seeds: 1
    tested_on: PPO's one map
    note: Stock mlagents-learn with default settings, on one map with one box.
    published:
      note: About 90% solved after 250,000 steps and 45 minutes.
      PPO's one map: {solve_rate: 0.9}

level_sets:
  Unseen maps: 5x5/unseen
  Ten test maps: 5x5/test
  Training maps: own
  PPO's one map: {maps: own, episodes: 1000}
