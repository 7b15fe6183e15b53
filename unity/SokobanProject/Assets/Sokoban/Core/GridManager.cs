namespace Sokoban.Core
{
    /// <summary>
    /// What the rules remember that is not on the squares, such as `public int Keys;`. Its fields
    /// are zero when a level starts, and the search and undo keep them with the position.
    /// </summary>
    public struct RuleState
    {
    }

    /// <summary>
    /// The rules of the game. Change them here: masks, rewards, undo, deadlocks and the search all
    /// follow from what <see cref="Apply"/> does. docs/guides/custom-games.md has examples.
    /// </summary>
    public sealed class GridManager : Position
    {
        /// <summary>Whether every box is on a goal. Goals may be left over.</summary>
        public bool IsLevelComplete() => BoxesOffGoals == 0;

        /// <summary>Makes one move. A move that changes nothing counts as blocked.</summary>
        protected override void Apply(Direction direction)
        {
            int step = Level.Offset(direction);
            int next = Player + step;
            if (Has(next, Square.Box) && IsFree(next + step))
            {
                int target = next + step;
                MoveBox(next, target);
            }
            if (IsFree(next))
            {
                MovePlayer(next);
            }
        }

        /// <summary>Whether a box or the player can enter a square.</summary>
        private bool IsFree(int square) => !Has(square, Square.Wall | Square.Box);
    }
}
