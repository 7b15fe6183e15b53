using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Sokoban.Core
{
    /// <summary>A player's arguments, which set up the game when our bridge does not.</summary>
    public sealed class PlayerOptions
    {
        private const int DefaultWindow = 7;

        // gRPC refuses a message past 4 MiB. In the fullest one, every board ends an episode and
        // sends two observations of four bytes an input, their wrapping and its statistics.
        private const int MessageBytes = 4 * 1024 * 1024 - 4096;
        private const int BytesBesideObservations = 768;

        /// <summary>Level files or folders, one for each tier.</summary>
        public List<string> Maps { get; } = new();

        /// <summary>Reads one of them. A host that makes many games can give a reader that remembers.</summary>
        public Func<string, IReadOnlyList<Level>> ReadMaps { get; set; } = LevelReader.ReadPath;

        /// <summary>The boards in each of ML-Agents' training areas.</summary>
        public int Boards { get; set; } = 1;
        public ViewKind View { get; set; }
        public SensorKind Sensor { get; set; }

        /// <summary>Null stands for the largest level, or 7 for a window.</summary>
        public (int Height, int Width)? Size { get; set; }
        public bool Stay { get; set; }
        public Rules Rules { get; } = new();

        /// <summary>Whether to send statistics. Null leaves it to <see cref="SendsStatistics"/>.</summary>
        public bool? Statistics { get; set; }

        /// <summary>
        /// Reads `--name value` and `--name=value`. Unity's own arguments, which have one dash, and
        /// those of its packages are passed over.
        /// </summary>
        public static PlayerOptions Parse(IReadOnlyList<string> arguments) => new PlayerOptions().Apply(arguments);

        /// <summary>Lays arguments over these options, and returns them.</summary>
        public PlayerOptions Apply(IReadOnlyList<string> arguments)
        {
            var words = new Queue<string>(arguments);
            while (words.TryDequeue(out string word))
            {
                if (!Starts(word, "--") || Starts(word, "--mlagents-") || Starts(word, "--burst-"))
                {
                    continue;
                }
                string[] parts = word.Split('=', 2);
                string value = parts.Length == 2 ? parts[1] : TakeValue(words);
                Set(parts[0], value);
                if (TakeValue(words) is string extra)
                {
                    throw new SokobanException($"{parts[0]} takes one value, but '{extra}' follows it.");
                }
            }
            return this;
        }

        /// <summary>
        /// Python warns about every record that it has no channel for, and never says which it has.
        /// But mlagents-learn, which listens, is known by configuring the engine with its first reset.
        /// </summary>
        public bool SendsStatistics(bool engineWasConfigured) => Statistics ?? engineWasConfigured;

        /// <param name="defaultLevels">Called when no maps were given.</param>
        public Game CreateGame(Func<IReadOnlyList<Level>> defaultLevels) => CreateGame(defaultLevels, 1);

        /// <param name="defaultLevels">Called when no maps were given.</param>
        /// <param name="areas">ML-Agents' num_areas. A trainer that sends none, or zero, gets one.</param>
        public Game CreateGame(Func<IReadOnlyList<Level>> defaultLevels, int areas)
        {
            IReadOnlyList<IReadOnlyList<Level>> tiers = Maps.Count > 0
                ? Maps.Select(ReadMaps).ToArray()
                : new[] { defaultLevels() };
            (int height, int width) = Size ?? DefaultSize(tiers.SelectMany(levels => levels));
            var view = new View(View, height, width, Stay);
            int most = MessageBytes / (2 * sizeof(float) * view.Inputs + BytesBesideObservations);
            long boards = (long)Boards * Math.Max(areas, 1);
            if (boards > most)
            {
                string split = areas > 1 ? $" ({Boards} in each of {areas} areas)" : "";
                throw new SokobanException($"{boards} boards{split} with a {view} would not fit ML-Agents' "
                    + $"4 MiB messages. Use at most {most}.");
            }
            return new Game(view, Rules, (int)boards, tiers);
        }

        private (int, int) DefaultSize(IEnumerable<Level> levels)
        {
            if (View == ViewKind.Window)
            {
                return (DefaultWindow, DefaultWindow);
            }
            int height = levels.Max(level => level.Height), width = levels.Max(level => level.Width);
            return Rules.Symmetry ? (Math.Max(height, width), Math.Max(height, width)) : (height, width);
        }

        private void Set(string name, string value)
        {
            string key = name.Substring(2).Replace('-', '_');
            switch (key)
            {
                case "maps": Maps.Add(value ?? throw Needs(name, "a level file or folder", null)); break;
                case "boards": Boards = Whole(name, value, 1, int.MaxValue); break;
                case "view": View = Choice<ViewKind>(name, value); break;
                case "sensor": Sensor = Choice<SensorKind>(name, value); break;
                case "statistics": Statistics = Switch(name, value); break;
                case "size": Size = Sides(name, value); break;
                case "stay": Stay = Switch(name, value); break;
                case "tier": Rules.Tier = Whole(name, value, 0, int.MaxValue); break;
                case "max_steps": Rules.MaxSteps = Whole(name, value, 1, Rules.MostSteps); break;
                case "mask": Rules.Mask = Choice<Mask>(name, value); break;
                case "symmetry": Rules.Symmetry = Switch(name, value); break;
                case "end_on_deadlock": Rules.EndOnDeadlock = Switch(name, value); break;
                case "scale_deadlock": Rules.ScaleDeadlock = Switch(name, value); break;
                case var _ when Rules.TermOf(key) is int term: Rules.Weights[term] = Weight(name, value); break;
                default: throw new SokobanException($"There is no argument {name}. docs/reference/player.md lists them.");
            }
        }

        private static bool Starts(string word, string prefix) =>
            word.StartsWith(prefix, StringComparison.Ordinal);

        // A dash starts the next argument, unless it is a minus sign.
        private static string TakeValue(Queue<string> words) =>
            words.TryPeek(out string next)
            && (!Starts(next, "-") || (next.Length > 1 && (char.IsDigit(next[1]) || next[1] == '.')))
                ? words.Dequeue()
                : null;

        private static int Whole(string name, string value, int least, int most) =>
            int.TryParse(value, NumberStyles.None, CultureInfo.InvariantCulture, out int number)
            && number >= least && number <= most
                ? number
                : throw Needs(name, $"a whole number from {least} to {most}", value);

        private static double Weight(string name, string value) =>
            double.TryParse(value, NumberStyles.Float, CultureInfo.InvariantCulture, out double number)
            && Math.Abs(number) <= Rules.MostWeight
                ? number
                : throw Needs(name, "a number such as -0.5, of at most a million", value);

        private static (int, int) Sides(string name, string value)
        {
            string[] sides = (value ?? "").Split('x', 2);
            return (Whole(name, sides[0], 3, Level.MaxSide), Whole(name, sides.Last(), 3, Level.MaxSide));
        }

        private static bool Switch(string name, string value) => value?.ToLowerInvariant() switch
        {
            null or "true" or "1" => true,
            "false" or "0" => false,
            _ => throw Needs(name, "true, false or no value", value),
        };

        private static T Choice<T>(string name, string value) where T : struct
        {
            string[] choices = Enum.GetNames(typeof(T)).Select(one => one.ToLowerInvariant()).ToArray();
            return choices.Contains(value?.ToLowerInvariant())
                ? Enum.Parse<T>(value, ignoreCase: true)
                : throw Needs(name, string.Join(" or ", choices), value);
        }

        private static SokobanException Needs(string name, string what, string value) =>
            new(string.IsNullOrEmpty(value) ? $"{name} needs {what}." : $"{name} needs {what}, not '{value}'.");
    }
}
