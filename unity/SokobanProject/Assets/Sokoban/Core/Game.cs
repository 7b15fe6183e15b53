using System;
using System.Collections.Generic;
using System.Linq;

namespace Sokoban.Core
{
    /// <summary>Boards that share their levels, view and rules. A host gives each an agent.</summary>
    public sealed class Game
    {
        public const string BehaviorName = "Sokoban";

        /// <param name="tiers">Lists of levels, of which the rules' tier picks one.</param>
        public Game(View view, Rules rules, int boards, IReadOnlyList<IReadOnlyList<Level>> tiers)
        {
            foreach (IReadOnlyList<Level> levels in tiers)
            {
                CheckFit(view, levels);
            }
            Rules.CheckTier(rules.Tier, tiers.Count);
            (View, Rules, Tiers) = (view, rules, tiers);
            Observation = new byte[view.Inputs];
            Boards = Enumerable.Range(0, boards).Select(index => new Board(this, index)).ToArray();
            Seed(0);
        }

        /// <summary>Raised by the step that ends an episode, while its board still shows it.</summary>
        public event Action<Board> EpisodeEnded;

        public View View { get; }
        public Rules Rules { get; }
        public IReadOnlyList<IReadOnlyList<Level>> Tiers { get; }
        public IReadOnlyList<Board> Boards { get; }

        /// <summary>ML-Agents' environment parameters. Leave it null when there are none.</summary>
        public Parameters Parameters { get; set; }

        /// <summary>Episodes begun while levels are still arriving use up no random draws.</summary>
        internal bool IsLoading { get; set; }
        internal byte[] Observation { get; }
        internal Proofs Proofs { get; } = new();

        /// <summary>Restarts every board's generator.</summary>
        public void Seed(ulong seed)
        {
            var seeds = new SplitMix64(seed);
            foreach (Board board in Boards)
            {
                board.Random = new SplitMix64(seeds.Next());
            }
        }

        internal static void CheckFit(View view, IEnumerable<Level> levels)
        {
            Level large = levels.FirstOrDefault(level => !view.Fits(level.Height, level.Width));
            if (large != null)
            {
                throw new SokobanException(
                    $"Level '{large.Name}' is {large.Height}x{large.Width}, but the board view is "
                    + $"{view.Height}x{view.Width}. Use smaller levels, a larger size or the window view.");
            }
        }

        internal Rules CurrentRules() => Parameters == null ? Rules : Parameters.LaidOver(Rules, Tiers.Count);

        internal void OnEpisodeEnded(Board board) => EpisodeEnded?.Invoke(board);
    }
}
