using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using Unity.InferenceEngine;
using Unity.MLAgents;
using Unity.MLAgents.Policies;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>
    /// One board and the agent beside it, as in ML-Agents' examples: the academy steps it, and its
    /// Behavior Parameters say whether a trainer, a model or the keys decide.
    /// </summary>
    [RequireComponent(typeof(SokobanAgent), typeof(PlanesSensorComponent), typeof(LevelRenderer))]
    public sealed class TrainingArea : MonoBehaviour, IPreviewed
    {
        private const double GlideSeconds = 0.1;
        private const double HandEndingSeconds = 1;
        private const double EndingMoves = 3;

        private static readonly List<TrainingArea> Begun = new();

        [Tooltip("The pause between a model's moves. A trainer's come as fast as it gives them.")]
        [Range(0, 2)]
        public float secondsPerMove = 0.25f;

        [Tooltip("The levels, view, rules and rewards. They are read when Play begins.")]
        public GameSettings settings = new();

        private readonly Queue<Direction> _keys = new();
        private SokobanAgent _agent;
        private BehaviorParameters _behavior;
        private SensorKind _sensor;
        private ModelAsset _checkedModel;
        private BoardPicture _shown, _ending;
        private double _due;

        /// <summary>The areas that are playing, and those that could not begin.</summary>
        internal static IReadOnlyList<TrainingArea> All => Begun;

        /// <summary>Null unless the area is playing.</summary>
        internal Game Game { get; private set; }

        /// <summary>The longest side of any level, in squares.</summary>
        internal int Side { get; private set; }
        internal int Episodes { get; private set; }
        internal int Solved { get; private set; }

        /// <summary>Why the area is not doing what it was set up to do, or null.</summary>
        internal string Problem { get; private set; }

        internal Board Board => Game.Boards[0];
        internal bool Trains =>
            Game != null && _behavior.BehaviorType == BehaviorType.Default && Academy.Instance.IsCommunicatorOn;

        /// <summary>Who decides, in words.</summary>
        internal string Player => Trains ? "Python" : ByHand ? HandSession.Name : _behavior.Model.name;
        internal bool ByHand =>
            !Trains && (_behavior.BehaviorType == BehaviorType.HeuristicOnly || _behavior.Model == null);
        internal bool ByModel => !Trains && !ByHand;

        private static double Now => Time.realtimeSinceStartupAsDouble;

        Level IPreviewed.Preview()
        {
            Game game = CreateGame(out PlayerOptions options);
            return game.Tiers[options.Rules.Tier][0];
        }

        void IPreviewed.Check() => CheckModel(CreateGame(out _).View);

        /// <summary>Hands the agent its board, just before ML-Agents starts it. False if it cannot play.</summary>
        internal bool TryBegin()
        {
            (Problem, _checkedModel, _shown, _ending, _due, Episodes, Solved) = (null, null, null, null, 0, 0, 0);
            Begun.Add(this);
            try
            {
                Game = CreateGame(out PlayerOptions options);
                Launch.Connect(Game, options);
                if (!Academy.Instance.IsCommunicatorOn)
                {
                    Launch.RefuseIfUnattended();
                }
                CheckAgainstOtherAreas();
            }
            catch (Exception error) when (Launch.IsMistake(error))
            {
                Game = null;
                Complain(error.Message);
                return false;
            }
            Side = Game.Tiers.SelectMany(levels => levels).Max(level => Math.Max(level.Height, level.Width));
            Game.EpisodeEnded += OnEpisodeEnded;
            try
            {
                Board.BeginEpisode(); // ML-Agents would wait for the first step, and there must be a picture
            }
            catch (Exception error)
            {
                Game = null;
                Stop(error);
                return false;
            }
            _agent.Play(Board, Game.View);
            PlayByHandIfTheModelCannot();
            Academy.Instance.AgentPreStep += AskForDecision;
            return true;
        }

        internal void End()
        {
            Begun.Remove(this);
            _keys.Clear();
            Game = null;
            if (Academy.IsInitialized)
            {
                Academy.Instance.AgentPreStep -= AskForDecision;
            }
        }

        /// <summary>Ends Play at a fault in the game. Unity would log it and go on, while a trainer waited.</summary>
        internal void Stop(Exception error)
        {
            if (Problem != error.Message)
            {
                Problem = error.Message;
                Launch.Fail(error);
            }
            Launch.StopPlaying();
        }

        /// <summary>Keeps a key's move for the academy's next step.</summary>
        internal void Walk(Direction direction)
        {
            // While an ended level is still shown, keys would move the next one unseen.
            if (Game != null && ByHand && _ending == null)
            {
                _keys.Enqueue(direction);
            }
        }

        /// <summary>Also keeps the Behavior Parameters' shapes in step with the settings.</summary>
        private Game CreateGame(out PlayerOptions options)
        {
            (_agent, _behavior) = (GetComponent<SokobanAgent>(), GetComponent<BehaviorParameters>());
            options = settings.Options(1, Launch.Arguments);
            options.Boards = 1; // more boards are more areas
            Game game = options.CreateGame(ProjectFiles.TrainingLevels);
            _sensor = options.Sensor;
            _agent.Declare(game.View, _sensor);
            return game;
        }

        // Python takes a behaviour's shapes from its first agent, and fails on any that differs.
        private void CheckAgainstOtherAreas()
        {
            TrainingArea first =
                Begun.Find(area => area.Trains && area._behavior.BehaviorName == _behavior.BehaviorName);
            if (Trains && (first.Game.View.ToString() != Game.View.ToString() || first._sensor != _sensor))
            {
                throw new SokobanException(
                    $"Its {Game.View} ({_sensor}) differs from the {first.Game.View} ({first._sensor}) "
                    + $"of {first.name}. Areas of one behaviour need the same View, Height, Width, Sensor and Stay.");
            }
        }

        private void CheckModel(View view)
        {
            if (_behavior.BehaviorType == BehaviorType.InferenceOnly && _behavior.Model == null)
            {
                throw new SokobanException(
                    "Behavior Type is Inference Only, but Model is empty. Drag an .onnx onto it.");
            }
            if (_behavior.BehaviorType != BehaviorType.HeuristicOnly && _behavior.Model != null)
            {
                ModelShape.Check(_behavior.Model, _behavior.DeterministicInference, view, _sensor);
            }
        }

        /// <summary>Runs before every step too, since a model can be dragged in during Play.</summary>
        private void PlayByHandIfTheModelCannot()
        {
            bool known = _checkedModel != null && _behavior.Model == _checkedModel;
            if (Trains || known || _behavior.BehaviorType == BehaviorType.HeuristicOnly)
            {
                return;
            }
            try
            {
                CheckModel(Game.View);
                (_checkedModel, Problem) = (_behavior.Model, null);
            }
            catch (SokobanException error)
            {
                _behavior.BehaviorType = BehaviorType.HeuristicOnly;
                Complain($"{error.Message}\nBehavior Type is Heuristic Only meanwhile, so you can play by hand.");
            }
        }

        private void Complain(string message)
        {
            Problem = $"{name}: {message}";
            Launch.Fail(new SokobanException(Problem));
        }

        private void AskForDecision(int academyStep)
        {
            PlayByHandIfTheModelCannot();
            if (Trains)
            {
                _ending = null;
                _agent.RequestDecision();
            }
            else if (Now >= _due && _ending != null)
            {
                (_ending, _due) = (null, ByHand ? 0 : Now + secondsPerMove);
            }
            else if (Now >= _due && ByModel && _agent.Waiting is int action)
            {
                _due = Now + secondsPerMove;
                _agent.Act(action);
            }
            else if (_keys.TryDequeue(out Direction direction))
            {
                _agent.HandAction = (int)direction;
                _agent.RequestDecision();
            }

            // A model decides at once, and its move waits. ML-Agents clears a model's memory properly
            // only if an episode's end and the next episode's first decision come in the same step.
            if (ByModel && _agent.Waiting == null)
            {
                _agent.RequestDecision();
            }
        }

        private void OnEpisodeEnded(Board board)
        {
            Episodes++;
            Solved += board.Ending == Ending.Solved ? 1 : 0;
            if (!Trains)
            {
                _keys.Clear();
                _ending = new BoardPicture(board);
                _due = Now + (ByHand ? HandEndingSeconds : EndingMoves * secondsPerMove);
            }
        }

        private void Update()
        {
            if (Game == null || Launch.IsHeadless)
            {
                return;
            }
            bool moved = _shown == null || _shown.Level != Board.Grid.Level || _shown.Moves != Board.Steps;
            if (_ending != null ? _shown != _ending : moved || Trains)
            {
                _shown = _ending ?? new BoardPicture(Board);
                GetComponent<LevelRenderer>().Show(new[] { _shown }, Trains ? 0 : GlideSeconds);
            }
        }

        // The event is left unused, so that every area played by hand hears it.
        private void OnGUI()
        {
            Event pressed = Event.current;
            if (pressed.type != EventType.KeyDown || Game == null || Trains)
            {
                return;
            }
            if (GridInputController.DirectionOf(pressed.keyCode) is Direction direction)
            {
                Walk(direction);
            }
            else if (pressed.keyCode == KeyCode.N)
            {
                _agent.EpisodeInterrupted();
            }
        }
    }
}
