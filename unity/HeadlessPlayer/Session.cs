using System;
using System.IO;
using System.Linq;
using Sokoban.Core;
using Sokoban.Headless.Protocol;

namespace Sokoban.Headless
{
    /// <summary>Plays a game for a trainer: the work of the academy and the agents in Unity.</summary>
    internal sealed class Session
    {
        private static readonly byte[] CarrierObservation = { 0 };

        private readonly Trainer _trainer;
        private readonly Bridge _bridge;
        private readonly EnvironmentParameters _parameters = new();

        public Session(Trainer trainer, Bridge bridge)
        {
            (_trainer, _bridge) = (trainer, bridge);
        }

        /// <summary>Returns when the trainer says goodbye or goes away.</summary>
        /// <param name="ownGame">What to play unless our bridge sets up a game of its own.</param>
        /// <param name="options">What that game was made from.</param>
        public void Run(Game ownGame, PlayerOptions options, int seed, Action<string> log)
        {
            TrainerInput input = Received(_trainer.AwaitFirstReset());
            bool configured = input.Records.Any(record => record.Channel == SideRecord.EngineChannel);
            Game game = _bridge.Game ?? Prepared(ownGame, seed, options.SendsStatistics(configured));
            SensorKind sensor = game == ownGame ? options.Sensor : SensorKind.Vector;
            bool batch = _bridge.IsBatch;
            int[] shape = batch ? new[] { CarrierObservation.Length } : game.View.Shape(sensor);
            _trainer.Describe(Game.BehaviorName, shape, batch ? 1 : game.View.Actions);
            log(batch ? "Playing a batch for the bridge." : $"Playing {game.Boards.Count} boards with a {game.View}.");

            var rewards = new float[game.Boards.Count];
            while (input.Command != Command.Quit)
            {
                while (_bridge.IsDirect)
                {
                    _bridge.Serve();
                }
                if (batch)
                {
                    _trainer.AddDecision(0, CarrierObservation, 0, allowed: 1);
                }
                else
                {
                    PlayAgents(game, input, rewards);
                }
                foreach (byte[] reply in _bridge.TakeReplies())
                {
                    _trainer.AddRecord(new SideRecord(Bridge.ChannelId, reply));
                }
                input = Received(_trainer.Exchange());
            }
        }

        private Game Prepared(Game game, int seed, bool sendsStatistics)
        {
            game.Seed(unchecked((uint)seed));
            game.Parameters = new Parameters(_parameters.Keys, _parameters.GetWithDefault);
            if (sendsStatistics)
            {
                game.EpisodeEnded += board =>
                    Statistics.Report(board, (tag, value) => _trainer.AddRecord(SideRecord.Statistic(tag, value)));
            }
            return game;
        }

        private TrainerInput Received(TrainerInput input)
        {
            foreach (SideRecord record in input.Records)
            {
                if (record.Channel == Bridge.ChannelId)
                {
                    _bridge.Receive(record.Payload);
                }
                else if (record.Channel == EnvironmentParameters.ChannelId)
                {
                    _parameters.Receive(record.Payload);
                }
            }
            return input;
        }

        // As in Unity, a message holds every ending first and then every board's next decision.
        private void PlayAgents(Game game, TrainerInput input, float[] rewards)
        {
            bool reset = input.Command == Command.Reset;
            if (!reset && input.Actions.Count != game.Boards.Count)
            {
                throw new InvalidDataException($"{input.Actions.Count} actions came for {game.Boards.Count} boards.");
            }
            foreach (Board board in game.Boards)
            {
                rewards[board.Index] = reset ? 0 : Act(board, input.Actions[board.Index]);
                if (reset || board.Ending != Ending.Running)
                {
                    board.BeginEpisode();
                }
            }
            foreach (Board board in game.Boards)
            {
                _trainer.AddDecision(board.Index, board.Observe(), rewards[board.Index], board.AllowedActions());
            }
        }

        /// <summary>Takes an action, and returns the reward that goes with the next decision.</summary>
        private float Act(Board board, int action)
        {
            float reward = (float)board.Step(action);
            if (board.Ending == Ending.Running)
            {
                return reward;
            }
            _trainer.AddTerminal(board.Index, board.Observe(), reward, board.Ending == Ending.OutOfSteps);
            return 0;
        }
    }
}
