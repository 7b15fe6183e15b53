namespace Sokoban.Core
{
    /// <summary>The four moves, numbered as actions.</summary>
    public enum Direction
    {
        Up,
        Down,
        Left,
        Right,
    }

    /// <summary>What a move does.</summary>
    public enum Move : byte
    {
        /// <summary>Nothing changes.</summary>
        Blocked,

        /// <summary>Something changes, but no box moves.</summary>
        Walk,

        /// <summary>A box moves, appears or goes.</summary>
        Push,
    }

    /// <summary>Where a box was before a move, and where it is after it.</summary>
    public readonly struct BoxMove
    {
        /// <summary>In place of a square, for a box that appears or goes.</summary>
        public const int Nowhere = -1;

        public BoxMove(int from, int to)
        {
            (From, To) = (from, to);
        }

        public int From { get; }
        public int To { get; }
    }
}
