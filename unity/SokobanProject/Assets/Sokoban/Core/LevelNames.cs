using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace Sokoban.Core
{
    /// <summary>
    /// The names of the levels in a text file, by the same rule as Python's levels/text_format.py.
    /// A file keeps its names above its boards or below them, and is read in the way that fits it
    /// best. Where both fit and would give a name to different boards, the levels are numbered.
    /// </summary>
    internal static class LevelNames
    {
        private const int LongestName = 80;
        private const string Frame = "-=*~#_/ ";
        private const string Fillers = "\u115f\u1160\u3164\uffa0"; // invisible, but letters to Unicode
        private const string Month = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
            + "|sept?(ember)?|oct(ober)?|nov(ember)?|dec(ember)?";
        private const RegexOptions AnyCase = RegexOptions.IgnoreCase | RegexOptions.CultureInvariant;

        private static readonly Regex Controls = new(@"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]");
        private static readonly Regex Marker = new(@"^\s*(;+|//+|#+(?=[ 0-9]))?\s*");
        private static readonly Regex Title = new(@"^title\s*:\s*(.+)", AnyCase);
        private static readonly Regex Key = new(@"^\p{L}[\p{L} /-]{0,24}:");
        private static readonly Regex Credit = new(
            @"^((title|authors?|collection|date|e-?mail|web ?site|comment)\s*:|comment.end|https?:"
            + @"|(solution|saved game)($|:| *[0-9(])|(made |created )?by |copyright\b|\(c\)|\xa9"
            + @"|www\.|[\w.+-]{1,64}@[\w-]+\.\w)", AnyCase);
        private static readonly Regex EndOfNames = new("^(comment|solution|saved game)", AnyCase);
        private static readonly Regex Date = new(
            "^(([0-9]{1,2}(st|nd|rd|th)?|" + Month + ")[-./, ]{1,2}){0,2}(19|20)[0-9]{2}"
            + "([-./][0-9]{1,2}){0,2}([ T,]{1,2}[0-9]{1,2}:[0-9:]{2,5}Z?)?$", AnyCase);
        private static readonly Regex Numbered = new("^(level|maze|puzzle)[ :#]*[0-9]", AnyCase);
        private static readonly Regex Number = new("[0-9]{1,9}");

        private enum Side
        {
            Unknown,
            Above,
            Below,
        }

        public static IEnumerable<string> Of(string[] lines, IReadOnlyList<(int Start, int End)> boards)
        {
            if (boards.Count == 0)
            {
                return Array.Empty<string>();
            }
            Gap[] gaps = Enumerable.Range(0, boards.Count + 1).Select(index =>
            {
                int start = index > 0 ? boards[index - 1].End : 0;
                int end = index < boards.Count ? boards[index].Start : lines.Length;
                return new Gap(lines[start..end], isAtEnd: index == 0 || index == boards.Count);
            }).ToArray();
            (Label[] titlesAbove, Label[] titlesBelow) = Titles(gaps);
            Label[] names = Names(gaps, titlesAbove);
            return names.Select((name, index) => (titlesBelow[index] ?? titlesAbove[index] ?? name)?.Name ?? $"{index + 1}");
        }

        private static Label[] Names(Gap[] gaps, Label[] titles)
        {
            Label[] above = LabelsAbove(gaps[..^1]);
            if (above.Length > 1 && titles.Zip(above, (title, name) => title ?? name).All(IsAttached))
            {
                return IfTelling(above);
            }
            Label[] below = gaps.Skip(1).Select(LabelBelow).ToArray();
            bool[] shared = above.Skip(1).Zip(below, (over, under) =>
                over != null && under != null && over.Paragraph == under.Paragraph).ToArray();
            Side side = SideOf(above, below, shared, usual: Side.Above);
            if (side == Side.Unknown) // only a name that is attached to its board is sure
            {
                bool anyIsSure = above.Skip(1).Any(IsAttached);
                above = Array.ConvertAll(above, label => anyIsSure && IsAttached(label) ? label : null);
            }
            return IfTelling(side == Side.Below ? Trusted(below, side) : Trusted(above, Side.Above));
        }

        /// <summary>"Title:" lines are placed as other names are, and come before them.</summary>
        private static (Label[] Above, Label[] Below) Titles(Gap[] gaps)
        {
            Label[] above = gaps[..^1].Select(gap => TitleAmong(gap, gap.Last.Reverse(), Side.Above)).ToArray();
            Label[] below = gaps[1..].Select(gap => TitleAmong(gap, gap.Written, Side.Below)).ToArray();
            bool[] shared = above.Skip(1).Zip(below, (over, under) =>
                over != null && under != null && over.Line == under.Line).ToArray();
            return SideOf(above, below, shared, usual: Side.Below) == Side.Above
                ? (Trusted(above, Side.Above), new Label[above.Length])
                : (new Label[above.Length], TitlesBelow(below));
        }

        private static Label TitleAmong(Gap gap, IEnumerable<int> lines, Side side) => lines
            .Where(line => Title.IsMatch(gap.Notes[line]))
            .Select(line => new Label(gap, Title.Match(gap.Notes[line]).Groups[1].Value, line, side))
            .FirstOrDefault();

        /// <param name="shared">Whether each board and the next have one line or paragraph as their candidates.</param>
        private static Side SideOf(Label[] above, Label[] below, bool[] shared, Side usual)
        {
            if (!shared.Contains(true) && !(usual == Side.Above ? above : below).Contains(null))
            {
                return usual;
            }
            if (shared.Contains(true) && CountUp(above) != CountUp(below))
            {
                return CountUp(above) ? Side.Above : Side.Below;
            }
            int more = above.Count(label => label != null) - below.Count(label => label != null);
            bool forAbove = more > 0 || above.Skip(1).Any(IsAttached);
            bool forBelow = more < 0 || below.Zip(shared, (label, both) => both && IsAttached(label)).Contains(true);
            if (!forAbove && !forBelow)
            {
                (forAbove, forBelow) = (MostAlike(above) > MostAlike(below), MostAlike(below) > MostAlike(above));
            }
            return forAbove == forBelow ? Side.Unknown : forAbove ? Side.Above : Side.Below;
        }

        /// <summary>Whether every board has a label with a number, each one more than the last.</summary>
        private static bool CountUp(Label[] labels) =>
            labels.All(label => label != null && Number.IsMatch(label.Name))
            && labels.Select((label, index) => int.Parse(Number.Match(label.Name).Value) - index).Distinct().Count() == 1;

        /// <summary>The most labels that are written and spaced in one way.</summary>
        private static int MostAlike(Label[] labels) => labels.Where(label => label != null)
            .GroupBy(label => (label.IsComment, label.Distance)).Select(alike => alike.Count()).DefaultIfEmpty().Max();

        /// <summary>Without what hangs on another board, or is only the file's heading or last words.</summary>
        private static Label[] Trusted(Label[] labels, Side side)
        {
            if (labels.Length > 1 && CountUp(labels))
            {
                return labels;
            }
            Label[] kept = Array.ConvertAll(labels, label => label is { Distance: > 0, TouchesOther: true } ? null : label);
            int end = side == Side.Above ? 0 : kept.Length - 1;
            Label alone = kept[end];
            if (alone != null && kept.Count(label => label != null) == 1)
            {
                bool hasLineToItself = alone.Distance == 0 && alone.Paragraph.End - alone.Paragraph.Start == 1;
                bool isOneOfMany = kept.Length > 1 && !(side == Side.Above && hasLineToItself);
                bool isLastWords = side == Side.Below && alone.Distance > 0 && !alone.IsComment;
                kept[end] = isOneOfMany || isLastWords ? null : alone;
            }
            return kept;
        }

        /// <summary>A title straight under the last board is that board's, and not the file's own.</summary>
        private static Label[] TitlesBelow(Label[] below)
        {
            Label[] kept = Trusted(below, Side.Below);
            kept[^1] = below[^1] is { Distance: 0 } ? below[^1] : kept[^1];
            return kept;
        }

        /// <summary>Words that stand beside every board, always the same, name none of them.</summary>
        private static Label[] IfTelling(Label[] labels) =>
            labels.Length > 1 && labels.All(label => label?.Name == labels[0]?.Name) ? new Label[labels.Length] : labels;

        private static Label[] LabelsAbove(Gap[] gaps)
        {
            int[][] choices = gaps.Select((gap, index) => ChoicesAbove(gap, index == 0)).ToArray();
            if (gaps.Length > 1 && choices.All(lines => lines.Length > 1))
            {
                // A line that every level repeats, such as the collection's name, tells none apart.
                string[] common = gaps.Zip(choices, (gap, lines) => lines.Select(line => gap.Notes[line]).ToArray())
                    .Aggregate((some, others) => some.Intersect(others).ToArray());
                choices = gaps.Zip(choices, (gap, lines) =>
                    lines.Where(line => !common.Contains(gap.Notes[line])).ToArray()).ToArray();
            }
            // The file's heading, or the notes of the board above, may run on into a level's own lines.
            // Those are then as many as other levels have.
            bool[] runsOn = gaps.Select((gap, index) => index == 0 || gap.Last.Contains(0)).ToArray();
            int own = choices.Where((lines, index) => lines.Length > 0 && !runsOn[index])
                .GroupBy(lines => lines.Length).OrderByDescending(alike => alike.Count()).FirstOrDefault()?.Key
                ?? choices.Select(lines => lines.Length).Where(count => count > 0).DefaultIfEmpty().Min();

            return gaps.Select((gap, index) => choices[index]
                .Where(line => gap.Notes[line] == $"{index + 1}" || Numbered.IsMatch(gap.Notes[line]))
                .Concat(runsOn[index] ? choices[index].TakeLast(own) : choices[index])
                .Select(line => new Label(gap, Unframed(gap.Notes[line]), line, Side.Above))
                .FirstOrDefault()).ToArray();
        }

        /// <summary>The lines of the last paragraph that may be a name.</summary>
        private static int[] ChoicesAbove(Gap gap, bool isFirst)
        {
            int[] lines = gap.Last.ToArray();
            if (lines.Length == 1 && (isFirst || lines[0] > 0) && !Credit.IsMatch(gap.Notes[lines[0]]))
            {
                // A line to itself is a name even if it looks like a key, a year or moves: "Intro: easy".
                bool touches = lines[0] == gap.Notes.Length - 1;
                if (gap.Lines[lines[0]][0] == ';' || (touches && !Key.IsMatch(gap.Notes[lines[0]])))
                {
                    return lines;
                }
            }
            return lines.Where(line => MayBeName(gap.Notes[line])).ToArray();
        }

        private static Label LabelBelow(Gap gap) => gap.First
            .TakeWhile(line => !EndOfNames.IsMatch(gap.Notes[line]))
            .Where(line => MayBeName(gap.Notes[line]))
            .Select(line => new Label(gap, Unframed(gap.Notes[line]), line, Side.Below))
            .FirstOrDefault();

        private static bool MayBeName(string note)
        {
            bool isMoves = note.All("lurdLURD0123456789()* ".Contains) && note.Any(char.IsLetter);
            return note.Length <= LongestName && !isMoves && !Credit.IsMatch(note) && !Date.IsMatch(note)
                && (Numbered.IsMatch(note) || !Key.IsMatch(note));
        }

        private static bool IsAttached(Label label) => label is { Distance: 0, TouchesOther: false };

        /// <summary>"One", from "--- One ---".</summary>
        private static string Unframed(string note) =>
            note.TakeLast(2).All(Frame.Contains) ? note.Trim(Frame.ToCharArray()) : note;

        /// <summary>What a line says without its comment mark; nothing for decoration or a hidden "::" line.</summary>
        private static string Note(string line)
        {
            char[] signs = line.Take(200)
                .Where(mark => (char.IsLetter(mark) || char.IsNumber(mark)) && !Fillers.Contains(mark)).ToArray();
            bool isDecoration = signs.Length == 0 || (signs.Length > 4 && !char.IsDigit(signs[0]) && signs.Distinct().Count() == 1);
            return isDecoration || line.StartsWith("::", StringComparison.Ordinal)
                ? ""
                : Marker.Replace(Controls.Replace(line, " "), "", 1).TrimEnd();
        }

        /// <summary>The lines between two boards, or between a board and an end of the file.</summary>
        private sealed class Gap
        {
            public Gap(string[] lines, bool isAtEnd)
            {
                Lines = Array.ConvertAll(lines, line => line.TrimStart('\uFEFF'));
                Notes = Array.ConvertAll(Lines, Note);
                IsAtEnd = isAtEnd;
            }

            public string[] Lines { get; }

            /// <summary>What each line says. A blank line or a decoration says nothing, and ends a paragraph.</summary>
            public string[] Notes { get; }
            public bool IsAtEnd { get; }

            public IEnumerable<int> Written => Enumerable.Range(0, Notes.Length).Where(line => Notes[line] != "");
            public IEnumerable<int> First => Written.Take(1).SelectMany(LinesAround);
            public IEnumerable<int> Last => Written.TakeLast(1).SelectMany(LinesAround);

            public (int Start, int End) ParagraphAround(int line)
            {
                int end = Array.IndexOf(Notes, "", line);
                return (Array.LastIndexOf(Notes, "", line) + 1, end < 0 ? Notes.Length : end);
            }

            private IEnumerable<int> LinesAround(int line)
            {
                (int start, int end) = ParagraphAround(line);
                return Enumerable.Range(start, end - start);
            }
        }

        /// <summary>A line that may be a board's name.</summary>
        private sealed class Label
        {
            public Label(Gap gap, string name, int line, Side side)
            {
                (Line, Paragraph) = (line, gap.ParagraphAround(line));
                string following = line + 1 < Paragraph.End ? gap.Notes[line + 1] : "";
                bool isQuoted = following.Length > 2 && following[0] == '\'' && following[^1] == '\'';
                Name = isQuoted ? $"{name} {following}" : name; // 155, and then 'The Dungeon'
                (int up, int down) = (Paragraph.Start, gap.Notes.Length - Paragraph.End);
                Distance = side == Side.Above ? down : up;
                TouchesOther = (side == Side.Above ? up : down) == 0 && !gap.IsAtEnd;
                IsComment = gap.Lines[line].TrimStart()[0] is ';' or '/' or '#';
            }

            public string Name { get; }
            public int Line { get; }
            public (int Start, int End) Paragraph { get; }

            /// <summary>The lines between its paragraph and the board.</summary>
            public int Distance { get; }

            /// <summary>Whether its paragraph touches the board on its other side.</summary>
            public bool TouchesOther { get; }
            public bool IsComment { get; }
        }
    }
}
