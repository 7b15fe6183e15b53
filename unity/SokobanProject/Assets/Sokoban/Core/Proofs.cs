using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Sokoban.Core
{
    /// <summary>
    /// What the classic game takes for granted, and a custom one must show by a short search. Where
    /// the search runs out, nothing is assumed.
    /// </summary>
    internal sealed class Proofs
    {
        private const int DeadlockBudget = 20_000;
        private const int SolutionBudget = 100_000;

        private readonly Search _search = new();
        private readonly GridManager _grid = new();
        private readonly ConditionalWeakTable<Level, List<Direction>> _solutions = new();

        public SearchStatus Judge(Position position) => _search.Run(position, DeadlockBudget);

        /// <summary>Whether a level's solution, turned with it, still solves it. Under gravity, few do.</summary>
        public bool KeepsSolution(Level level, int orientation)
        {
            List<Direction> solution = _solutions.GetValue(level, Solve);
            _grid.Load(level.Oriented(orientation));
            foreach (Direction move in solution)
            {
                _grid.TryMove(Level.Oriented(move, orientation), out _);
            }
            return _grid.IsLevelComplete();
        }

        private List<Direction> Solve(Level level)
        {
            _grid.Load(level);
            _search.Run(_grid, SolutionBudget);
            var moves = new List<Direction>();
            foreach (char letter in _search.Solution?.ToLowerInvariant() ?? "")
            {
                moves.Add((Direction)Search.Letters.IndexOf(letter));
            }
            return moves;
        }
    }
}
