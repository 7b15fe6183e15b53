using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text.Json;
using Sokoban.Core;
using Sokoban.Headless.Protocol;

namespace Sokoban.Checks
{
    /// <summary>
    /// Answers each line of input, a JSON list of a question and its words, with a line of JSON.
    /// A proper refusal is an answer; any other exception ends the program, and so fails the test.
    /// </summary>
    internal static class Program
    {
        private static void Main()
        {
            // Unity follows the user's culture, so everything here runs in an awkward one.
            var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
            culture.NumberFormat.NumberDecimalSeparator = ",";
            culture.NumberFormat.NumberGroupSeparator = ".";
            CultureInfo.CurrentCulture = culture;
            Fingerprint.Identify(Fingerprint.Classic);

            while (Console.ReadLine() is string line)
            {
                string[] words = JsonSerializer.Deserialize<string[]>(line);
                object answer;
                try
                {
                    answer = Answer(words[0], words[1..]);
                }
                catch (Exception error) when (error is SokobanException or InvalidDataException)
                {
                    answer = error.Message;
                }
                Console.WriteLine(JsonSerializer.Serialize(answer));
            }
        }

        private static object Answer(string question, string[] words) => question switch
        {
            "levels" => LevelReader.ReadPath(words[0]).Select(Describe).ToArray(),
            "options" => PlayerOptions.Parse(words).Rules,
            "message" => ReadMessage(Convert.FromHexString(words[0])),
            "fingerprint" => Fingerprint.OfFolder(words[0]),
            "replay" => Replay(words[0], words[1]),
            _ => throw new ArgumentException(question),
        };

        private static object Describe(Level level) => new
        {
            level.Name,
            level.Width,
            Squares = Convert.ToHexString(level.Squares.ToArray().Select(square => (byte)square).ToArray()),
        };

        private static object ReadMessage(byte[] message)
        {
            TrainerInput input = TrainerInput.Parse(message);
            var parameters = new EnvironmentParameters();
            foreach (SideRecord record in input.Records.Where(one => one.Channel == EnvironmentParameters.ChannelId))
            {
                parameters.Receive(record.Payload);
                parameters.GetWithDefault("tier", 0);
            }
            IEnumerable<string> payloads = input.Records.Select(record => Convert.ToHexString(record.Payload));
            return new { input.Command, input.Seed, input.Actions, Payloads = payloads };
        }

        /// <summary>Whether each move is made, and then whether the level is complete.</summary>
        private static object Replay(string board, string moves)
        {
            var grid = new GridManager();
            grid.ParseLevel(board);
            bool[] made = moves.Select(move => grid.TryMove((Direction)"udlr".IndexOf(move), out _)).ToArray();
            return made.Append(grid.IsLevelComplete());
        }
    }
}
