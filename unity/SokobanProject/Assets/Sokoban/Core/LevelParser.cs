using System.Collections.Generic;
using System.Linq;

namespace Sokoban.Core
{
    /// <summary>A board that cannot be played, and the row, from 0, that shows why.</summary>
    public sealed class LevelException : SokobanException
    {
        public LevelException(int row, string cause) : base(cause)
        {
            Row = row;
        }

        public int Row { get; }
    }

    /// <summary>Turns the rows of one board into a level, checking that it can be played.</summary>
    internal static class LevelParser
    {
        private static readonly char[] FloorMarks = { ' ', '-', '_' };

        public static Level Parse(IReadOnlyList<string> drawn, string name)
        {
            string[] rows = Trimmed(drawn);
            int width = rows.Max(row => row.Length);
            if (rows.Length > Level.MaxSide || width > Level.MaxSide)
            {
                throw new LevelException(0, $"the board is {rows.Length}x{width}, "
                    + $"and the limit is {Level.MaxSide}x{Level.MaxSide}");
            }
            var squares = new Square[rows.Length * width];
            for (int row = 0; row < rows.Length; row++)
            {
                for (int column = 0; column < rows[row].Length; column++)
                {
                    squares[row * width + column] = SquareOf(rows[row][column], row);
                }
            }
            bool hasBox = Count(squares, Square.Box) > 0; // if only as decoration
            WallOffUnreachable(squares, width);
            if (!hasBox)
            {
                throw new LevelException(0, "there is no box ($)");
            }

            // Other rules may take boxes out of the game.
            if (Fingerprint.IsClassic && Count(squares, Square.Box) > Count(squares, Square.Goal))
            {
                throw new LevelException(0, "there are more boxes than goals in the player's reach");
            }
            return new Level(name, width, squares);
        }

        private static string[] Trimmed(IReadOnlyList<string> drawn)
        {
            string[] rows = drawn.Select(row => row.TrimEnd().TrimEnd(FloorMarks)).ToArray();
            int indent = rows.Where(row => row.Length > 0)
                .Select(row => row.Length - row.TrimStart(FloorMarks).Length)
                .DefaultIfEmpty()
                .Min();
            return rows.Select(row => row.Length > 0 ? row.Substring(indent) : row).ToArray();
        }

        private static Square SquareOf(char mark, int row) => mark switch
        {
            '-' or '_' => Square.Floor,
            _ when Tiles.Squares.TryGetValue(mark, out Square square) => square,
            >= '1' and <= '9' => throw new LevelException(
                row, $"'{mark}' is not a square; `sokoban maps convert` expands run lengths"),
            > ' ' and <= '~' => throw new LevelException(row, $"'{mark}' is not a square"),
            _ => throw new LevelException(row, $"character U+{(int)mark:X4} is not a square"),
        };

        private static int FindPlayer(Square[] squares, int width)
        {
            int player = -1;
            for (int square = 0; square < squares.Length; square++)
            {
                if ((squares[square] & Square.Player) != 0)
                {
                    player = player < 0
                        ? square
                        : throw new LevelException(square / width, "there is a second player");
                }
            }
            return player >= 0 ? player : throw new LevelException(0, "there is no player (@)");
        }

        private static bool[] Reachable(Square[] squares, int width)
        {
            int[] offsets = { -width, width, -1, 1 };
            var reached = new bool[squares.Length];
            var frontier = new Stack<int>();
            for (int square = 0; square < squares.Length; square++)
            {
                if ((squares[square] & ~Tiles.Classic) != 0) // it may be a way in, as a teleport is
                {
                    frontier.Push(square);
                }
            }
            frontier.Push(FindPlayer(squares, width));
            while (frontier.TryPop(out int square))
            {
                if (reached[square] || squares[square] == Square.Wall)
                {
                    continue;
                }
                int column = square % width;
                if (square < width || square + width >= squares.Length
                    || column == 0 || column == width - 1)
                {
                    throw new LevelException(square / width, "the outer wall is open");
                }
                reached[square] = true;
                foreach (int offset in offsets)
                {
                    frontier.Push(square + offset);
                }
            }
            return reached;
        }

        private static void WallOffUnreachable(Square[] squares, int width)
        {
            bool[] reached = Reachable(squares, width);
            for (int square = 0; square < squares.Length; square++)
            {
                if (reached[square])
                {
                    continue;
                }
                if ((squares[square] & (Square.Box | Square.Goal)) == Square.Box)
                {
                    throw new LevelException(square / width, "a box is out of the player's reach");
                }
                squares[square] = Square.Wall;
            }
        }

        private static int Count(Square[] squares, Square contents) =>
            squares.Count(square => (square & contents) != 0);
    }
}
