using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>A game, the agents that play it, and how they have done.</summary>
    public abstract class Session : IDisposable
    {
        private const int MostShownBoards = 16;
        private const int MostShownSquares = 4096;
        private const int MostScoredEpisodes = 1000;

        private readonly List<Agent> _agents = new();
        private readonly Queue<bool> _outcomes = new();
        private BoardPicture[] _endings = Array.Empty<BoardPicture>();

        protected Session(Game game, string player)
        {
            Player = player;
            Follow(game);
        }

        /// <summary>Null while Python has not set one up.</summary>
        public Game Game { get; private set; }

        /// <summary>Who is playing, in words.</summary>
        public string Player { get; }

        /// <summary>How many of the latest episodes <see cref="Solved"/> is out of.</summary>
        public int Episodes => _outcomes.Count;
        public int Solved { get; private set; }

        /// <summary>Whether the last step ended an episode on a board that is shown.</summary>
        public bool HasEndings => _endings.Any(picture => picture != null);

        /// <summary>The first few boards. One whose episode has just ended is shown as it ended.</summary>
        public BoardPicture[] Pictures() => _endings
            .TakeWhile((_, board) => Game.Boards[board].Grid.Level != null) // Python may not have begun an episode
            .Select((ending, board) => ending ?? new BoardPicture(Game.Boards[board]))
            .ToArray();

        public void ForgetEndings() => Array.Clear(_endings, 0, _endings.Length);

        /// <summary>Has every agent decide and act once.</summary>
        public virtual void Step()
        {
            ForgetEndings();
            foreach (Agent agent in _agents)
            {
                agent.RequestDecision();
            }
            Academy.Instance.EnvironmentStep();
        }

        public virtual void Dispose()
        {
            foreach (Agent agent in _agents)
            {
                agent.gameObject.SetActive(false); // at once; Destroy waits for the frame's end
                UnityEngine.Object.Destroy(agent.gameObject);
            }
            _agents.Clear();
        }

        /// <summary>Shows and scores this game from now on. It may be null.</summary>
        protected void Follow(Game game)
        {
            (Game, _endings) = (game, Array.Empty<BoardPicture>());
            if (game != null)
            {
                int largest = game.Tiers.SelectMany(levels => levels).Max(level => level.Height * level.Width);
                int shown = Math.Clamp(MostShownSquares / largest, 1, MostShownBoards);
                _endings = new BoardPicture[Math.Min(shown, game.Boards.Count)];
                game.EpisodeEnded += OnEpisodeEnded;
            }
        }

        /// <summary>Called while the board still shows how its episode ended.</summary>
        protected virtual void OnEpisodeEnded(Board board)
        {
            Score(board.Ending == Ending.Solved);
            if (board.Index < _endings.Length)
            {
                _endings[board.Index] = new BoardPicture(board);
            }
        }

        protected void Score(bool solved)
        {
            _outcomes.Enqueue(solved);
            Solved += solved ? 1 : 0;
            if (_outcomes.Count > MostScoredEpisodes && _outcomes.Dequeue())
            {
                Solved--;
            }
        }

        /// <param name="choosePolicy">Says who decides; without it, the trainer does.</param>
        protected SokobanAgent AddAgent(Board board, Action<BehaviorParameters> choosePolicy = null) =>
            AddAgent<SokobanAgent>(Game.View.Inputs, Game.View.Actions, (agent, behavior) =>
            {
                agent.Play(board, Game.View);
                agent.gameObject.AddComponent<PlanesSensorComponent>();
                choosePolicy?.Invoke(behavior);
            });

        protected T AddAgent<T>(int inputs, int actions, Action<T, BehaviorParameters> prepare) where T : Agent
        {
            // An agent reads its parameters when it is enabled, so it stays inactive until they are set.
            var holder = new GameObject($"Agent {_agents.Count}");
            holder.SetActive(false);
            BehaviorParameters behavior = holder.AddComponent<BehaviorParameters>();
            behavior.BehaviorName = Game.BehaviorName;
            behavior.BrainParameters.VectorObservationSize = inputs;
            behavior.BrainParameters.ActionSpec = ActionSpec.MakeDiscrete(actions);
            T agent = holder.AddComponent<T>();
            prepare?.Invoke(agent, behavior);
            holder.SetActive(true);
            _agents.Add(agent);
            return agent;
        }
    }
}
