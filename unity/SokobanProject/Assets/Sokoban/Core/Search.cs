using System;
using System.Collections.Generic;
using System.Text;

namespace Sokoban.Core
{
    public enum SearchStatus : byte
    {
        Solved,
        Unsolvable,

        /// <summary>The budget ran out first.</summary>
        Undecided,
    }

    /// <summary>
    /// Breadth-first search over the game's own step, so it holds for any rules and finds the fewest
    /// moves. A state is stored as the set of bits in which its position differs from the start.
    /// Few bits of a board ever change, so each is given a place in the key when it first does.
    /// </summary>
    public sealed class Search
    {
        /// <summary>The moves, in the order of <see cref="Direction"/>.</summary>
        public const string Letters = "udlr";

        private const int BitsInCell = 8;
        private const int BitsInWord = 64;

        private readonly GridManager _grid = new();
        private readonly StateTable _states = new();

        // A bit of the position is numbered cell * 8 + bit. Places count from 1, so 0 means none yet.
        private readonly List<int> _bitAtPlace = new();
        private int[] _placeOfBit = Array.Empty<int>();
        private ulong[] _key;
        private ulong[] _nextKey;

        /// <summary>How many states the last search reached.</summary>
        public int States => _states.Count;

        /// <summary>The last search's moves, with capitals for those that move a box. Null if not solved.</summary>
        public string Solution { get; private set; }

        /// <summary>Searches from a position, which is left as it is.</summary>
        public SearchStatus Run(Position start, int maxStates)
        {
            Begin(start);
            if (_grid.IsLevelComplete())
            {
                Solution = "";
                return SearchStatus.Solved;
            }
            for (int state = 0; state < _states.Count; state++)
            {
                if (_states.Count > maxStates || _states.IsFull)
                {
                    return SearchStatus.Undecided;
                }
                if (Expand(state) is Direction last)
                {
                    Solution = Spell(start, _states.MovesTo(state, last));
                    return SearchStatus.Solved;
                }
                if (state + 1 == _states.Count)
                {
                    _states.AddOffered();
                }
            }
            return SearchStatus.Unsolvable;
        }

        // The exponent of a power of two, as a double, says which bit is set.
        private static int LowestBit(ulong bits) =>
            (int)(BitConverter.DoubleToInt64Bits(unchecked((long)(bits & (0 - bits)))) >> 52 & 0x7FF) - 1023;

        private void Begin(Position start)
        {
            _grid.Load(start);
            foreach (int bit in _bitAtPlace)
            {
                _placeOfBit[bit] = 0;
            }
            _bitAtPlace.Clear();
            if (_placeOfBit.Length < BitsInCell * _grid.Cells)
            {
                _placeOfBit = new int[BitsInCell * _grid.Cells];
            }
            (_key, _nextKey, Solution) = (new ulong[1], new ulong[1], null);
            _states.Clear();
            _states.Offer(_key, 0, default);
            _states.AddOffered();
        }

        /// <summary>Offers the states that are one move on, unless a move solves the level: that is returned.</summary>
        private Direction? Expand(int state)
        {
            GoTo(_states.KeyOf(state));
            foreach (Direction direction in Position.Directions)
            {
                if (!_grid.TryMove(direction, out _))
                {
                    continue;
                }
                if (_grid.IsLevelComplete())
                {
                    return direction;
                }
                WriteNextKey();
                _states.Offer(_nextKey, state, direction);
                _grid.Undo();
            }
            return null;
        }

        private void GoTo(ReadOnlySpan<ulong> key)
        {
            for (int word = 0; word < key.Length; word++)
            {
                for (ulong differing = key[word] ^ _key[word]; differing != 0; differing &= differing - 1)
                {
                    int bit = _bitAtPlace[word * BitsInWord + LowestBit(differing)];
                    _grid.Flip(bit / BitsInCell, (Square)(1 << bit % BitsInCell));
                }
                _key[word] = key[word];
            }
        }

        private void WriteNextKey()
        {
            for (int word = 0; word < _key.Length; word++)
            {
                _nextKey[word] = _key[word];
            }
            foreach (Position.Change change in _grid.Changes)
            {
                for (ulong bits = (ulong)change.Bits; bits != 0; bits &= bits - 1)
                {
                    int bit = change.Cell * BitsInCell + LowestBit(bits);
                    uint place = (uint)(_placeOfBit[bit] > 0 ? _placeOfBit[bit] : GivePlace(bit)) - 1;
                    _nextKey[place / BitsInWord] ^= 1UL << (int)(place % BitsInWord);
                }
            }
        }

        private int GivePlace(int bit)
        {
            if (_bitAtPlace.Count == _key.Length * BitsInWord)
            {
                int words = _key.Length + 1 + _key.Length / 4;
                Array.Resize(ref _key, words);
                Array.Resize(ref _nextKey, words);
                _states.Widen(words);
            }
            _bitAtPlace.Add(bit);
            return _placeOfBit[bit] = _bitAtPlace.Count;
        }

        private string Spell(Position start, IEnumerable<Direction> moves)
        {
            _grid.Load(start);
            var letters = new StringBuilder();
            foreach (Direction direction in moves)
            {
                _grid.TryMove(direction, out Move move);
                char letter = Letters[(int)direction];
                letters.Append(move == Move.Push ? char.ToUpperInvariant(letter) : letter);
            }
            return letters.ToString();
        }
    }
}
