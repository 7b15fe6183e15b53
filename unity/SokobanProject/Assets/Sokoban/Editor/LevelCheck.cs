using System.Threading.Tasks;
using Sokoban.Core;

namespace Sokoban.Editor
{
    /// <summary>Core's search on one drawing. It runs off the main thread, so painting never waits for it.</summary>
    internal sealed class LevelCheck
    {
        public const string Checking = "The form is right. Searching for a solution...";

        private const int Budget = 2_000_000;

        private readonly Search _search = new();
        private readonly Task<SearchStatus> _task;

        /// <param name="draft">One that has no <see cref="LevelDraft.Problem"/>.</param>
        public LevelCheck(LevelDraft draft)
        {
            Drawing = draft.Drawing;
            GridManager start = draft.Play(new Direction[0]).Grid;
            _task = Task.Run(() => _search.Run(start, Budget));
        }

        public string Drawing { get; }
        public bool IsDone => _task.IsCompleted;

        /// <summary>The fewest moves, or null.</summary>
        public string Solution => IsDone ? _search.Solution : null;
        public bool IsBad => IsDone && (_task.IsFaulted || _task.Result == SearchStatus.Unsolvable);

        public string Verdict => !IsDone ? Checking
            : _task.IsFaulted ? $"The search failed: {_task.Exception.GetBaseException().Message}"
            : _task.Result switch
            {
                SearchStatus.Solved => $"Solvable in {Solution.Length} move{(Solution.Length == 1 ? "" : "s")}.",
                SearchStatus.Unsolvable => "Unsolvable: every position that can be reached was tried.",
                _ => "Too large to tell. Save it and run `sokoban solve`.",
            };
    }
}
