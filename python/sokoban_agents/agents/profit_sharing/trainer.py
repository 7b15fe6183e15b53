"""Profit Sharing's millions of episodes: the ordinary loop, with a compiled short cut."""

from itertools import accumulate
from typing import Any

import numpy as np

from sokoban_agents.agents.profit_sharing.agent import ProfitSharing
from sokoban_agents.agents.profit_sharing.kernel import (
    Learner,
    new_learner,
    play_episodes,
    table_of,
)
from sokoban_agents.arrays import Records
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.game.measures import accuracy, default_reward, is_win
from sokoban_agents.game.observations import observe, write_mask
from sokoban_agents.game.state import Game
from sokoban_agents.models.policy import Policy
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.log import Episode, RunLog
from sokoban_agents.training.loop import AgentTrainer

_EPISODES_AT_A_TIME = 5_000
_MOST_BITS_IN_AN_EPISODE = 2**31


class ProfitSharingTrainer(AgentTrainer):
    """Learns and logs the same with or without the short cut, which needs one mirror board."""

    Hyperparameters = ProfitSharing.Hyperparameters
    plays_with = ProfitSharing
    agent: ProfitSharing

    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config)
        self._learner: Learner | None = None

    def advance(self, log: RunLog) -> None:
        training, backend = self.config.training, self.env.backend
        if not (
            isinstance(backend, Mirror)
            and (training.schedule, training.boards) == ("random", 1)
            and training.episodes
            and not (training.steps or training.plateau)
            and self.settings.max_steps * self.env.view.inputs <= _MOST_BITS_IN_AN_EPISODE
        ):
            super().advance(log)
        elif backend.game.boards["steps"][0]:  # resumed from the ordinary loop, in an episode
            self._play_one_step(log)
        else:
            self._play_episodes(backend.game, training.episodes - self.episodes, log)

    def _play_episodes(self, game: Game, wanted: int, log: RunLog) -> None:
        self._learner = self._learner or new_learner(self.agent, game)
        ended = np.zeros(min(wanted, _EPISODES_AT_A_TIME), game.boards.dtype)
        count = play_episodes(game, self._learner, self.agent.next_seed, ended)
        if not count:
            self._update_agent()
            self._learner = None  # the next one is larger
            return
        self.agent.next_seed += count
        observe(game, 0, self._observations.reshape(-1))
        write_mask(game, 0, self._masks[0])
        self._record(ended[:count], log)
        self.stop_reason = self._why_stop()

    def _record(self, ended: Records, log: RunLog) -> None:
        """Count every episode, but spend time only on those that the log keeps."""
        solved = (ended["unplaced"] == 0).tolist()
        counts: list[Any] = [ended[name] for name in ("steps", "pushes", "blocked")]
        rewards = np.asarray(default_reward(*counts, solved=ended["unplaced"] == 0)).tolist()  # type: ignore[misc]
        optimal = [self.schedule.optimal[level] for level in ended["level"].tolist()]
        wins = [
            done if best is None else is_win(reward, done, best)
            for reward, done, best in zip(rewards, solved, optimal, strict=True)
        ]
        streaks = [
            *accumulate(wins, lambda run, won: won * (run + 1), initial=self.schedule.streak)
        ]
        total_steps = self.steps + ended["steps"].cumsum()

        every = self.config.training.log_every
        for index in range(-(self.episodes + 1) % every, len(ended), every):
            board, best = ended[index], optimal[index]
            terms = board["terms"].tolist()
            episode = Episode(
                episode=self.episodes + index + 1,
                level=int(board["level"]),
                reward=sum(terms),
                steps=int(board["steps"]),
                streak=streaks[index + 1],
                loss=None,
                solved=solved[index],
                win=None if best is None else wins[index],
                accuracy=None if best is None else accuracy(rewards[index], solved[index], best),
                pushes=int(board["pushes"]),
                total_steps=int(total_steps[index]),
                terms=terms,
            )
            log.episode(episode)

        self.steps, self.episodes = int(total_steps[-1]), self.episodes + len(ended)
        self.schedule.streak = streaks[-1]
        self.agent.solved_episodes += sum(solved)
        self._solve_rate = sum(solved) / len(solved)

    def _update_agent(self) -> None:
        if self._learner:
            self.agent.table = table_of(self._learner)

    def policy(self) -> Policy:
        self._update_agent()
        return super().policy()

    def results(self) -> dict[str, Any]:
        return super().results() | {"solved_episodes": self.agent.solved_episodes}

    def state(self) -> dict[str, Any]:
        self._update_agent()
        return super().state()
