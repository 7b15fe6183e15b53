using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;

namespace Sokoban.Runtime
{
    /// <summary>
    /// A board at one moment. A board begins its next episode as soon as one ends, so the last
    /// move can only be shown from a copy.
    /// </summary>
    public sealed class BoardPicture
    {
        private const Square Pieces = Square.Box | Square.Player;

        private readonly Square[] _squares;

        public BoardPicture(Board board)
        {
            _squares = board.Grid.Squares.ToArray();
            (Level, LevelIndex, Player) = (board.Grid.Level, board.LevelIndex, board.Grid.Player);
            (Moves, Pushes, Reward) = (board.Steps, board.Pushes, board.Reward);
            (Ending, IsDeadlocked) = (board.Ending, board.IsDeadlocked);
            Boxes = Enumerable.Range(0, _squares.Length).Where(HasBox).ToArray();
        }

        public Level Level { get; }
        public int LevelIndex { get; }
        public int Height => Level.Height;
        public int Width => Level.Width;
        public int Player { get; }
        public IReadOnlyList<int> Boxes { get; }
        public int Moves { get; }
        public int Pushes { get; }
        public double Reward { get; }
        public Ending Ending { get; }
        public bool IsDeadlocked { get; }

        public bool HasBox(int square) => (_squares[square] & Square.Box) != 0;

        public bool HasGoal(int square) => (_squares[square] & Square.Goal) != 0;

        /// <summary>Whether one move, made or undone, lies between the two pictures.</summary>
        public bool Follows(BoardPicture earlier) => Level == earlier.Level && Math.Abs(Moves - earlier.Moves) == 1;

        /// <summary>Whether only boxes and the player differ. A rule may change other tiles too.</summary>
        public bool HasRoomOf(BoardPicture other) => Level == other.Level
            && _squares.Zip(other._squares, (a, b) => (a ^ b) & ~Pieces).All(change => change == 0);

        /// <summary>Where a box was in an earlier picture: where it is, or the nearest square that lost one.</summary>
        public int OriginOf(int box, BoardPicture earlier) => earlier.HasBox(box)
            ? box
            : earlier.Boxes.Where(square => !HasBox(square))
                .OrderBy(square => Math.Abs(square / Width - box / Width) + Math.Abs(square % Width - box % Width))
                .DefaultIfEmpty(box)
                .First();

        /// <summary>All but the boxes and the player. Wall that touches no floor is left out.</summary>
        public IEnumerable<(Layer Layer, int Square)> Room() =>
            from square in Enumerable.Range(0, _squares.Length)
            where TouchesFloor(square / Width, square % Width)
            from layer in Layer.Of(_squares[square] & ~Pieces)
            select (layer, square);

        private bool IsWall(int square) => (_squares[square] & Square.Wall) != 0;

        private bool TouchesFloor(int row, int column)
        {
            for (int y = Math.Max(row - 1, 0); y <= Math.Min(row + 1, Height - 1); y++)
            {
                for (int x = Math.Max(column - 1, 0); x <= Math.Min(column + 1, Width - 1); x++)
                {
                    if (!IsWall(y * Width + x))
                    {
                        return true;
                    }
                }
            }
            return false;
        }
    }
}
