using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;

namespace Sokoban.Core
{
    /// <summary>
    /// A level that is being painted, so it need not be playable. Every change gives a new draft,
    /// and <see cref="Drawing"/> is all of its state, so an editor undoes by keeping old drawings.
    /// </summary>
    public sealed class LevelDraft
    {
        private const int LeastSide = 3;

        private readonly string[] _rows;

        /// <param name="drawing">The <see cref="Drawing"/> of an earlier draft.</param>
        public LevelDraft(string drawing)
        {
            _rows = drawing.Split('\n');
        }

        /// <summary>Every square, in the usual letters, with one row to a line.</summary>
        public string Drawing => string.Join("\n", _rows);
        public int Height => _rows.Length;
        public int Width => _rows[0].Length;

        public Square this[int row, int column] => Tiles.Squares.GetValueOrDefault(_rows[row][column]);

        /// <summary>An empty room inside a wall.</summary>
        public static LevelDraft Room(int height, int width) => new LevelDraft("###\n# #\n###").Resized(height, width);

        public static LevelDraft Of(Level level) =>
            Drawn(level.Height, level.Width, (row, column) => level.Squares[row * level.Width + column]);

        /// <summary>A position in play.</summary>
        public static LevelDraft Of(GridManager grid) =>
            Drawn(grid.Height, grid.Width, (row, column) => grid.Squares[row * grid.Width + column]);

        /// <summary>
        /// A square holds at most a box or the player, a goal, and one added tile. The player leaves
        /// its old square.
        /// </summary>
        /// <param name="brush">Floor, or one tile.</param>
        public LevelDraft Painted(int row, int column, Square brush)
        {
            const Square Added = ~Tiles.Classic;
            Square kept = brush switch
            {
                Square.Floor or Square.Wall => Square.Floor,
                Square.Goal => Square.Box | Square.Player | Added,
                Square.Box or Square.Player => Square.Goal | Added,
                _ => Square.Goal | Square.Box | Square.Player,
            };
            return Drawn(Height, Width, (y, x) =>
                y == row && x == column ? brush | (this[y, x] & kept) : this[y, x] & ~(brush & Square.Player));
        }

        /// <summary>Rows and columns come and go just inside the last, so that a closed room stays closed.</summary>
        public LevelDraft Resized(int height, int width)
        {
            height = Math.Clamp(height, LeastSide, Level.MaxSide);
            width = Math.Clamp(width, LeastSide, Level.MaxSide);
            return Drawn(height, width, (row, column) =>
            {
                (int y, int x) = (Before(row, height, Height), Before(column, width, Width));
                bool onEdge = row == 0 || column == 0 || row == height - 1 || column == width - 1;
                return y >= 0 && x >= 0 ? this[y, x] : onEdge ? Square.Wall : Square.Floor;
            });
        }

        /// <summary>Why this is not a level yet, or null. It may still have no solution.</summary>
        public string Problem()
        {
            try
            {
                return Play(Array.Empty<Direction>()).Grid.IsLevelComplete() ? "Every box starts on a goal." : null;
            }
            catch (LevelException error)
            {
                string where = error.Row > 0 ? $", in row {error.Row + 1}" : "";
                return $"{char.ToUpperInvariant(error.Message[0])}{error.Message.Substring(1)}{where}.";
            }
        }

        /// <summary>The board after some moves. Those that are blocked, or follow the solution, do not count.</summary>
        public Board Play(IEnumerable<Direction> moves)
        {
            Level[] level = { LevelParser.Parse(_rows, "") };
            var view = new View(ViewKind.Window, LeastSide, LeastSide, false);
            Board board = new Game(view, new Rules { MaxSteps = Rules.MostSteps }, 1, new[] { level }).Boards[0];
            board.BeginEpisode();
            foreach (Direction move in moves)
            {
                if (board.Ending == Ending.Running && board.Grid.Preview(move) != Move.Blocked)
                {
                    board.Step((int)move);
                }
            }
            return board;
        }

        /// <summary>Writes a file of this level alone. It replaces one level, but never a collection.</summary>
        public void SaveAs(string path, string name)
        {
            string text = PlainText(name);
            if (File.Exists(path) && new FileInfo(path).Length > 0 && LevelReader.ReadPath(path).Count > 1)
            {
                throw new SokobanException($"{Path.GetFileName(path)} holds several levels, which would be lost. "
                    + "Add this one to it, or choose another file.");
            }
            File.WriteAllText(path, text);
        }

        /// <summary>Puts this level at the end of a plain collection.</summary>
        public void AddTo(string path, string name)
        {
            string text = PlainText(name);
            LevelReader.ReadPath(path); // refuses any other kind of file
            Encoding encoding;
            using (var reader = new StreamReader(path))
            {
                text = (reader.ReadToEnd().EndsWith('\n') ? "\n" : "\n\n") + text;
                encoding = reader.CurrentEncoding;
            }
            File.AppendAllText(path, text, encoding);
        }

        private static LevelDraft Drawn(int height, int width, Func<int, int, Square> square) =>
            new(string.Join("\n", Enumerable.Range(0, height).Select(row =>
                string.Concat(Enumerable.Range(0, width).Select(column => Tiles.LetterOf(square(row, column)))))));

        /// <summary>Where a row or column was before a side changed its length, or -1 if it is new.</summary>
        private static int Before(int index, int side, int oldSide) =>
            index == side - 1 ? oldSide - 1 : index < oldSide - 1 ? index : -1;

        private string PlainText(string name)
        {
            if (Problem() is string problem)
            {
                throw new SokobanException($"The level was not saved. {problem}");
            }

            // A blank line would end the board, so an empty row inside it is written as a floor mark.
            string[] rows = string.Join("\n", _rows.Select(row => row.TrimEnd())).Trim('\n').Split('\n');
            string board = string.Concat(rows.Select(row => row == "" ? "-\n" : row + "\n"));
            name = string.Join(" ", name.Split((char[])null, StringSplitOptions.RemoveEmptyEntries));
            return name == "" ? board : $"; {name}\n{board}";
        }
    }
}
