using System;
using System.IO;
using System.Linq;
using Sokoban.Core;
using Unity.MLAgents;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>How the program was started, and what both scenes therefore owe to a trainer.</summary>
    internal static class Launch
    {
        private const string PortArgument = "--mlagents-port";

        /// <summary>Asks the editor to leave Play, which also says goodbye to a trainer.</summary>
        public static event Action StopRequested;

        public static bool StartedByTrainer => Environment.GetCommandLineArgs().Contains(PortArgument);

        /// <summary>A build with no window. The editor is in batch mode only to build or to run tests.</summary>
        public static bool IsHeadless => Application.isBatchMode && !Application.isEditor;

        /// <summary>Whether nobody is there to read a message and close the program.</summary>
        public static bool IsUnattended => StartedByTrainer || IsHeadless;

        /// <summary>A build's arguments. Those of the editor are not meant for the game.</summary>
        public static string[] Arguments =>
            Application.isEditor ? Array.Empty<string>() : Environment.GetCommandLineArgs().Skip(1).ToArray();

        // ML-Agents keeps the engine's configuration to itself, so it is known by what it does:
        // mlagents-learn sets a time scale of 20 and a capture rate of 60, unless told otherwise.
        private static bool EngineWasConfigured => Time.timeScale != 1 || Time.captureFramerate != 0;

        /// <summary>Whether the user can put it right, so that its message is all they need.</summary>
        public static bool IsMistake(Exception error) =>
            error is SokobanException or IOException or UnauthorizedAccessException;

        /// <summary>Gives a game the trainer's seed and parameters, and the trainer its statistics.</summary>
        public static void Connect(Game game, PlayerOptions options)
        {
            EnvironmentParameters parameters = Academy.Instance.EnvironmentParameters;
            game.Parameters = new Parameters(parameters.Keys, parameters.GetWithDefault);

            // The trainer's seed cannot be read, but the academy has seeded this generator with it.
            game.Seed((ulong)UnityEngine.Random.Range(0, int.MaxValue));
            if (options.SendsStatistics(EngineWasConfigured))
            {
                StatsRecorder stats = Academy.Instance.StatsRecorder;
                game.EpisodeEnded += board => Statistics.Report(board, (tag, value) => stats.Add(tag, value));
            }
        }

        /// <summary>Call this when no trainer answered. ML-Agents would leave the build running for ever.</summary>
        public static void RefuseIfUnattended()
        {
            if (IsUnattended)
            {
                throw new SokobanException(
                    $"No trainer answered. Start the trainer first, and pass its {PortArgument}.");
            }
        }

        public static void StopPlaying() => StopRequested?.Invoke();

        /// <summary>Logs an error, and ends a build that nobody is watching.</summary>
        public static void Fail(Exception error)
        {
            Debug.LogError($"Error: {(IsMistake(error) ? error.Message : error.ToString())}");
            if (IsUnattended)
            {
                Application.Quit(IsMistake(error) ? 2 : 1);
            }
        }
    }
}
