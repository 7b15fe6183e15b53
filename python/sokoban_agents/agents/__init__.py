"""One file or folder for each learner."""

# Named rather than imported, so that a table never waits for PyTorch to load.
_BUILT_IN = {
    "random": "random_play:_RandomTrainer",
    "sarsa": "tabular:Sarsa",
    "q_learning": "tabular:QLearning",
    "reinforce": "reinforce:_ReinforceTrainer",
    "dqn": "dqn:Dqn",
    "profit_sharing": "profit_sharing.trainer:ProfitSharingTrainer",
    "imitation": "imitation.trainer:ImitationTrainer",
    "push_q": "push_q.trainer:PushQTrainer",
    "td_guide": "td_guide:TdGuideTrainer",
}
"""What a config's `agent` can name: an `Agent`, or a `Trainer` if it has a loop of its own."""

GENERATE_LEVELS = ("imitation", "push_q")
"""Those that make their own levels when they are given no maps."""
