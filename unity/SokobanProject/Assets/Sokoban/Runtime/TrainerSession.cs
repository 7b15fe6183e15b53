using System;
using Sokoban.Core;
using Unity.MLAgents;

namespace Sokoban.Runtime
{
    /// <summary>Python plays: one of our commands through the bridge, or any other ML-Agents trainer.</summary>
    internal sealed class TrainerSession : Session
    {
        // The longest that a frame waits for Python, which may be thinking.
        private static readonly TimeSpan Patience = TimeSpan.FromMilliseconds(20);

        private readonly Bridge _bridge;

        /// <param name="ownOptions">What to play when our bridge has not set up a game.</param>
        public TrainerSession(BridgeChannel channel, Func<PlayerOptions> ownOptions)
            : this(channel, channel.Bridge.Game == null && !channel.Bridge.IsBatch ? ownOptions() : null)
        {
        }

        private TrainerSession(BridgeChannel channel, PlayerOptions own)
            : base(own == null ? channel.Bridge.Game : OwnGame(own), "Python")
        {
            _bridge = channel.Bridge;
            if (_bridge.IsBatch)
            {
                AddAgent<CarrierAgent>(1, 1, null);
            }
            else
            {
                SensorKind sensor = own?.Sensor ?? SensorKind.Vector;
                foreach (Board board in Game.Boards)
                {
                    AddAgent(board, behavior => behavior.GetComponent<SokobanAgent>().Declare(Game.View, sensor));
                }
            }
            // Not in Step: the academy's first step begins the episodes that the replies describe.
            Academy.Instance.AgentPreStep += _ => channel.QueueReplies();
        }

        /// <summary>Raised when Python has set up another batch, which may have another pace.</summary>
        public event Action GameChanged;

        public override void Step()
        {
            if (_bridge.IsDirect)
            {
                ForgetEndings();
                _bridge.Serve(Patience);
            }
            else
            {
                base.Step();
            }
            if (_bridge.IsBatch && _bridge.Game != Game)
            {
                Follow(_bridge.Game);
                GameChanged?.Invoke();
            }
        }

        public override void Dispose()
        {
            _bridge.Dispose();
            base.Dispose();
        }

        private static Game OwnGame(PlayerOptions options)
        {
            Game game = options.CreateGame(ProjectFiles.TrainingLevels, Academy.Instance.NumAreas);
            Launch.Connect(game, options);
            return game;
        }
    }
}
