using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;

namespace Sokoban.Core
{
    /// <summary>Declares a member of <see cref="Square"/> as a tile.</summary>
    [AttributeUsage(AttributeTargets.Field)]
    public sealed class TileAttribute : Attribute
    {
        /// <param name="letters">
        /// Its letter in a level file. Up to five more may follow, for the tile under a goal, a box,
        /// a box on a goal, the player and the player on a goal. Those left out are chosen for it.
        /// </param>
        /// <param name="colour">As in "#a8d8f0".</param>
        public TileAttribute(string letters, string colour)
        {
            (Letters, Colour) = (letters, colour);
        }

        public string Letters { get; }
        public string Colour { get; }
    }

    /// <summary>A row of the table of tiles.</summary>
    public sealed class Tile
    {
        internal Tile(int plane, string letters, string colour)
        {
            (Plane, Letters, Colour) = (plane, letters, colour.ToLowerInvariant());
        }

        public int Plane { get; }
        public Square Square => (Square)(1 << Plane);
        public string Name => Square.ToString();

        /// <summary>One for a classic tile, and six for an added one.</summary>
        public string Letters { get; }
        public string Colour { get; }
    }

    /// <summary>Reads the table in <see cref="Square"/>, and spells squares by it.</summary>
    public static class Tiles
    {
        /// <summary>The four tiles that every game has.</summary>
        public const Square Classic = Square.Wall | Square.Goal | Square.Box | Square.Player;

        private const int ClassicPlanes = 4;
        private const string FloorLetters = " .$*@+";

        // Level files give these a meaning already: floor, run lengths and comments.
        private const string Reserved = FloorLetters + "#-_0123456789()|;:/";

        private const string SpareLetters = "yYfFmMnNvVuUgGhHcCeEtTsS";

        // Each plane has its own, so that a new tile does not change the letters of an older one.
        private static readonly string[] ChosenLetters = { ",%&!?", "'[]{}", "qjzxw", "QJZXW" };

        /// <summary>What stands on the floor, or on an added tile, under each of its six letters.</summary>
        private static readonly Square[] Pieces =
        {
            Square.Floor, Square.Goal, Square.Box, Square.Box | Square.Goal, Square.Player, Square.Player | Square.Goal,
        };

        /// <summary>Every tile, in the order of the planes.</summary>
        public static readonly IReadOnlyList<Tile> All = ReadTable();

        /// <summary>The tiles that this game adds to the classic four.</summary>
        public static readonly IReadOnlyList<Tile> Added = All.Skip(ClassicPlanes).ToArray();

        /// <summary>What each letter of a level file stands for.</summary>
        public static readonly IReadOnlyDictionary<char, Square> Squares = SpellSquares();

        /// <summary>Of several added tiles on one square, only the first is spelt.</summary>
        public static char LetterOf(Square square)
        {
            int pieces = Array.IndexOf(Pieces, square & Classic);
            string letters = Added.FirstOrDefault(tile => (square & tile.Square) != 0)?.Letters ?? FloorLetters;
            return pieces < 0 ? '#' : letters[pieces];
        }

        private static Dictionary<char, Square> SpellSquares()
        {
            var squares = new Dictionary<char, Square> { ['#'] = Square.Wall };
            for (int pieces = 0; pieces < Pieces.Length; pieces++)
            {
                squares[FloorLetters[pieces]] = Pieces[pieces];
                foreach (Tile tile in Added)
                {
                    squares[tile.Letters[pieces]] = tile.Square | Pieces[pieces];
                }
            }
            return squares;
        }

        private static Tile[] ReadTable()
        {
            FieldInfo[] members = typeof(Square).GetFields(BindingFlags.Public | BindingFlags.Static)
                .Where(member => member.Name != nameof(Square.Floor))
                .OrderBy(member => (Square)member.GetValue(null))
                .ToArray();
            TileAttribute[] declared = members.Select(Declaration).ToArray();
            string taken = Reserved;
            for (int plane = ClassicPlanes; plane < declared.Length; plane++)
            {
                foreach (char letter in declared[plane].Letters)
                {
                    if (letter is <= ' ' or > '~' || taken.Contains(letter))
                    {
                        throw Mistake(members[plane], $"cannot have the letter '{letter}'. "
                            + $"Choose an ASCII letter or sign that is not one of {taken.Trim()}");
                    }
                    taken += letter;
                }
            }

            var tiles = new Tile[declared.Length];
            for (int plane = 0; plane < tiles.Length; plane++)
            {
                string letters = declared[plane].Letters;
                while (plane >= ClassicPlanes && letters.Length < Pieces.Length)
                {
                    string choices = ChosenLetters[plane - ClassicPlanes][letters.Length - 1] + SpareLetters;
                    letters += choices.First(letter => !taken.Contains(letter));
                    taken += letters[^1];
                }
                tiles[plane] = new Tile(plane, letters, declared[plane].Colour);
            }
            return tiles;
        }

        private static TileAttribute Declaration(FieldInfo member, int plane)
        {
            TileAttribute tile = member.GetCustomAttribute<TileAttribute>()
                ?? throw Mistake(member, "needs its letter and colour, as in [Tile(\"~\", \"#a8d8f0\")]");
            if ((Square)member.GetValue(null) != (Square)(1 << plane))
            {
                throw Mistake(member, $"must be {1 << plane}, the next power of two");
            }
            if (string.IsNullOrEmpty(tile.Letters) || tile.Letters.Length > Pieces.Length)
            {
                throw Mistake(member, "needs one letter, or up to six");
            }
            if (plane < ClassicPlanes && tile.Letters != "#.$@".Substring(plane, 1))
            {
                throw Mistake(member, "must keep its usual letter and number, which all level files rely on");
            }
            if (!Regex.IsMatch(tile.Colour ?? "", @"^#[0-9a-fA-F]{6}\z"))
            {
                throw Mistake(member, $"needs a colour such as \"#a8d8f0\", not \"{tile.Colour}\"");
            }
            return tile;
        }

        private static SokobanException Mistake(FieldInfo member, string cause) =>
            new($"The tile {member.Name} in Core/Square.cs {cause}.");
    }
}
