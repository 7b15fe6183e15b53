using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;

namespace Sokoban.Core
{
    /// <summary>
    /// Reads plain collections: boards with blank lines, comments or prose between them.
    /// `sokoban maps convert` writes every other format in this one.
    /// </summary>
    public static class LevelReader
    {
        private const string ConvertIt = "`sokoban maps convert` writes other formats as plain text.";

        private static readonly Regex LevelFile =
            new(@"^([^.].*\.(txt|xsb|sok|slc)|screen\.[0-9]+)$", RegexOptions.IgnoreCase | RegexOptions.CultureInvariant);

        // Returns are doubled when Windows' line endings are converted again.
        private static readonly Regex LineEnd = new(@"\r{1,4}\n|\r|\n");

        private enum Kind
        {
            Text,
            Row,
            RowIfBetweenRows,
        }

        /// <summary>The levels in a file, or in all the level files under a folder.</summary>
        public static List<Level> ReadPath(string path)
        {
            if (File.Exists(path))
            {
                return Read(TextOf(path), path);
            }
            if (!Directory.Exists(path))
            {
                throw new SokobanException($"There is no level file at {Path.GetFullPath(path)}.");
            }
            List<Level> levels = Directory.EnumerateFiles(path, "*", SearchOption.AllDirectories)
                .Where(file => LevelFile.IsMatch(Path.GetFileName(file)))
                .OrderBy(WithNumbersPadded, StringComparer.Ordinal)
                .ThenBy(file => file, StringComparer.Ordinal)
                .SelectMany(file => Boards(TextOf(file), file))
                .ToList();
            return NotEmpty(levels, path);
        }

        /// <summary>The levels in a text. A bad one is refused with the source and line.</summary>
        public static List<Level> Read(string text, string source) =>
            NotEmpty(Boards(text, source).ToList(), source);

        /// <summary>A key that puts 2 before 10, as Python's reader does.</summary>
        private static string WithNumbersPadded(string file) => Regex.Replace(
            file.Replace(Path.DirectorySeparatorChar, '/'), "[0-9]+", number => number.Value.PadLeft(20, '0'));

        private static string TextOf(string file)
        {
            try
            {
                return File.ReadAllText(file, new UTF8Encoding(true, throwOnInvalidBytes: true));
            }
            catch (DecoderFallbackException)
            {
                throw new SokobanException($"{file} is not UTF-8 text. Save it as UTF-8, or name its "
                    + "encoding, as in `sokoban maps convert --encoding latin-1`.");
            }
        }

        private static List<Level> NotEmpty(List<Level> levels, string source) => levels.Count > 0
            ? levels
            : throw new SokobanException($"{source} holds no plain levels. {ConvertIt}");

        private static IEnumerable<Level> Boards(string text, string source)
        {
            string[] lines = LineEnd.Split(text.TrimStart('\uFEFF'));
            if (lines[0].StartsWith("<?xml", StringComparison.Ordinal))
            {
                throw new SokobanException($"{source} is XML. {ConvertIt}");
            }
            string[] classic = Array.ConvertAll(lines, WithoutAddedTiles);
            Kind[] kinds = Array.ConvertAll(classic, KindOf);
            var boards = new List<(int Start, int End)>();
            for (int start = 0, end; start < lines.Length; start = end)
            {
                end = kinds[start] == Kind.Row ? EndOfBoard(kinds, start) : start + 1;
                if (kinds[start] == Kind.Row && !IsOrnament(classic, start, end))
                {
                    boards.Add((start, end));
                }
            }
            return boards.Zip(
                LevelNames.Of(lines, boards), (board, name) => Parse(lines, board.Start, board.End, name, source));
        }

        private static Level Parse(string[] lines, int start, int end, string name, string source)
        {
            try
            {
                return LevelParser.Parse(new ArraySegment<string>(lines, start, end - start), name);
            }
            catch (LevelException problem)
            {
                throw new SokobanException(
                    $"{source}, line {start + problem.Row + 1}: {problem.Message}.");
            }
        }

        private static int EndOfBoard(Kind[] kinds, int start)
        {
            int end = start;
            for (int line = start; line < kinds.Length && kinds[line] != Kind.Text; line++)
            {
                end = kinds[line] == Kind.Row ? line + 1 : end;
            }
            return end;
        }

        /// <summary>A row of a custom game in classic letters, so that it is found as any row is.</summary>
        private static string WithoutAddedTiles(string line) => line.Count(mark => mark == '#') < 2
            ? line
            : string.Concat(line.Select(mark =>
                Tiles.Squares.TryGetValue(mark, out Square square) ? Tiles.LetterOf(square & Tiles.Classic) : mark));

        // A row with a slip in it still counts, so that it is reported and never splits its board.
        private static Kind KindOf(string line)
        {
            string marks = line.Trim().Trim(' ', '-', '_');
            int pieces = marks.Count(mark => "#@+$*.".Contains(mark));
            int strays = marks.Count(mark => !" -_#@+$*.".Contains(mark));
            if (strays == 0)
            {
                return marks.Any(mark => "#*$@".Contains(mark)) ? Kind.Row
                    : string.IsNullOrWhiteSpace(line) ? Kind.Text
                    : Kind.RowIfBetweenRows;
            }
            if (marks[0] is ';' or '/' or ':' || IsHeading(marks))
            {
                return Kind.Text;
            }
            bool walled = marks[0] == '#' && marks[marks.Length - 1] == '#';
            bool drawn = marks.Contains('#') && pieces >= 2 * strays;
            bool inPlay = marks.Any(mark => mark is '$' or '@');
            bool runLengths = inPlay && marks.Contains('#') && !marks.Any(char.IsLetter);
            return drawn || runLengths || (walled && (strays < 3 || inPlay)) ? Kind.Row
                : walled || pieces > strays ? Kind.RowIfBetweenRows
                : Kind.Text;
        }

        /// <summary>As in "## 12" and "# My levels".</summary>
        private static bool IsHeading(string marks)
        {
            string words = marks.TrimStart('#');
            return words.Length < marks.Length && !words.Contains('#')
                && (words[0] == ' ' || char.IsDigit(words[0]));
        }

        /// <summary>Whether some rows are only a rule, a row of stars or a framed heading.</summary>
        private static bool IsOrnament(string[] lines, int start, int end)
        {
            string marks = string.Join("", lines, start, end - start);
            bool hasPieces = marks.Contains('$') && (marks.Contains('#') || marks.Contains('@'));
            return !hasPieces && (end - start == 1 || !marks.Contains('#') || marks.Count(char.IsLetter) > 2);
        }
    }
}
