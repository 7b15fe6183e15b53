using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using Sokoban.Core;
using Sokoban.Headless.Protocol;

namespace Sokoban.Headless
{
    /// <summary>The console player: the game as ML-Agents sees a Unity build, without Unity.</summary>
    internal static class Program
    {
        private const string Usage = @"This is the Sokoban player, which a trainer starts:
  sokoban train CONFIG --env PLAYER
  mlagents-learn CONFIG --env PLAYER --env-args [arguments]

  --mlagents-port N   where the trainer listens on this machine
  -logFile FILE       also write messages there
  --maps F            a level file or folder; repeat it for tiers (default: the 5x5 training maps)
  --boards N  --tier N  --view board|window  --size 7|7x9  --stay
  --sensor vector|grid  --statistics [true|false]
  --max-steps N  --mask none|blocked|deadlock  --symmetry  --end-on-deadlock  --scale-deadlock
  --reward-TERM X     step, blocked, push, solved, box-on-goal, box-off-goal, distance, time, deadlock";

        private static readonly Assembly Resources = typeof(Program).Assembly;

        private static int Main(string[] arguments)
        {
            if (arguments.Length == 0 || arguments.Intersect(new[] { "--help", "-h" }).Any())
            {
                Console.WriteLine(Usage);
                return arguments.Length == 0 ? 2 : 0;
            }
            // Replies are then read on the socket's own thread, which saves a hop in every exchange.
            Environment.SetEnvironmentVariable("DOTNET_SYSTEM_NET_SOCKETS_INLINE_COMPLETIONS", "1");
            TextWriter log = TextWriter.Null;
            try
            {
                log = OpenLog(ValueOf("-logFile", arguments));
                Play(arguments, log);
                return 0;
            }
            catch (Exception thrown)
            {
                // A mistake in the table of tiles is found while its class is initialised.
                Exception error = thrown is TypeInitializationException ? thrown.GetBaseException() : thrown;
                bool expected = error is SokobanException or IOException or InvalidDataException
                    or UnauthorizedAccessException;
                string message = $"Error: {(expected ? error.Message : error)}";
                log.WriteLine(message);
                if (log != Console.Out)
                {
                    Console.Error.WriteLine(message);
                }
                return expected ? 2 : 1;
            }
        }

        private static void Play(string[] arguments, TextWriter log)
        {
            IEnumerable<string> sources = Resources.GetManifestResourceNames()
                .Where(name => Path.GetExtension(name) == ".cs");
            Fingerprint.Identify(Fingerprint.Of(sources, Resources.GetManifestResourceStream));
            PlayerOptions options = PlayerOptions.Parse(arguments);
            Game game = options.CreateGame(DefaultLevels); // so that a mistake shows with no trainer there
            if (!ushort.TryParse(ValueOf("--mlagents-port", arguments), out ushort port))
            {
                throw new SokobanException("--mlagents-port needs the port of a trainer. See --help.");
            }
            log.WriteLine($"Sokoban console player, rules {Fingerprint.Current}, port {port}.");

            using IDisposable watch = TrainerWatch.Start(gone: () => Environment.Exit(0));
            using var trainer = new Trainer(port);
            TrainerInput greeting = trainer.Greet($"sokoban-{Fingerprint.Current}");
            if (greeting.Command == Command.Quit)
            {
                throw new SokobanException($"No trainer answered on port {port}. Start the trainer first.");
            }
            if (greeting.Areas > 1)
            {
                game = options.CreateGame(DefaultLevels, greeting.Areas);
            }
            new Session(trainer, new Bridge()).Run(game, options, greeting.Seed, log.WriteLine);
            log.WriteLine("The trainer has gone.");
        }

        private static List<Level> DefaultLevels()
        {
            using var reader = new StreamReader(Resources.GetManifestResourceStream("train.txt"));
            return LevelReader.Read(reader.ReadToEnd(), "maps/5x5/train.txt");
        }

        // As in Unity, "-" stands for standard output.
        private static TextWriter OpenLog(string path)
        {
            if (path is null or "-")
            {
                return Console.Out;
            }
            Directory.CreateDirectory(Path.GetDirectoryName(Path.GetFullPath(path)));
            return new StreamWriter(path) { AutoFlush = true };
        }

        private static string ValueOf(string name, string[] arguments) => arguments
            .SkipWhile(word => !word.Equals(name, StringComparison.OrdinalIgnoreCase))
            .ElementAtOrDefault(1);
    }
}
