using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Sokoban.Core
{
    /// <summary>
    /// A starting position, which never changes. Squares are numbered row by row from the top.
    /// All that the player cannot reach is wall, so every other square has four neighbours.
    /// </summary>
    public sealed class Level
    {
        public const int MaxSide = 255;
        public const int Orientations = 8;
        public const int SwapsAxes = 4;

        private readonly Square[] _squares;
        private bool[] _deadSquares;
        private ushort[] _goalDistances;

        internal Level(string name, int width, Square[] squares)
        {
            Name = name;
            Width = width;
            _squares = squares;
        }

        public string Name { get; }
        public int Width { get; }
        public int Height => _squares.Length / Width;
        public ReadOnlySpan<Square> Squares => _squares;

        /// <summary>Whether no pushes lead from this square to a goal.</summary>
        public bool IsDead(int square) => (_deadSquares ??= Deadlocks.DeadSquares(this))[square];

        /// <summary>The length of the walk from a floor square to its nearest goal.</summary>
        public int GoalDistance(int square) => (_goalDistances ??= WalkFromGoals())[square];

        /// <summary>
        /// Bit 0 of the orientation mirrors left and right, bit 1 top and bottom, and bit 2 then
        /// swaps rows and columns.
        /// </summary>
        public Level Oriented(int orientation)
        {
            if (orientation == 0)
            {
                return this;
            }
            int height = Height;
            bool swap = (orientation & SwapsAxes) != 0;
            var squares = new Square[_squares.Length];
            for (int square = 0; square < squares.Length; square++)
            {
                int row = Math.DivRem(square, Width, out int column);
                column = (orientation & 1) != 0 ? Width - 1 - column : column;
                row = (orientation & 2) != 0 ? height - 1 - row : row;
                squares[swap ? column * height + row : row * Width + column] = _squares[square];
            }
            return new Level(Name, swap ? height : Width, squares);
        }

        /// <summary>The move that does in an oriented level what this one does in the level as drawn.</summary>
        public static Direction Oriented(Direction move, int orientation)
        {
            bool across = move is Direction.Left or Direction.Right;
            bool mirrored = (orientation & (across ? 1 : 2)) != 0;
            bool forwards = move is Direction.Down or Direction.Right ? !mirrored : mirrored;
            if ((orientation & SwapsAxes) != 0)
            {
                across = !across;
            }
            return across ? (forwards ? Direction.Right : Direction.Left) : (forwards ? Direction.Down : Direction.Up);
        }

        /// <summary>What to add to a square to reach its neighbour in a direction.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Offset(Direction direction) => direction switch
        {
            Direction.Up => -Width,
            Direction.Down => Width,
            Direction.Left => -1,
            Direction.Right => 1,
            _ => throw new ArgumentOutOfRangeException(nameof(direction)),
        };

        internal bool Has(int square, Square contents) => (_squares[square] & contents) != 0;

        internal Queue<int> Goals()
        {
            var goals = new Queue<int>();
            for (int square = 0; square < _squares.Length; square++)
            {
                if (Has(square, Square.Goal))
                {
                    goals.Enqueue(square);
                }
            }
            return goals;
        }

        private ushort[] WalkFromGoals()
        {
            var distances = new ushort[_squares.Length];
            Queue<int> frontier = Goals();
            while (frontier.TryDequeue(out int square))
            {
                foreach (Direction direction in Position.Directions)
                {
                    int next = square + Offset(direction);
                    if (distances[next] == 0 && !Has(next, Square.Wall | Square.Goal))
                    {
                        distances[next] = (ushort)(distances[square] + 1);
                        frontier.Enqueue(next);
                    }
                }
            }
            return distances;
        }
    }
}
