using System;
using System.Collections.Generic;

namespace Sokoban.Core
{
    /// <summary>
    /// The states that a search has reached, numbered in order, and how it reached each. Whole keys
    /// are compared, so two states are never mistaken for one. The arrays serve search after search.
    /// </summary>
    internal sealed class StateTable
    {
        private const int FirstSlots = 1024;
        private const int MostKeyWords = 1 << 26; // 512 MiB

        private ulong[] _keys = new ulong[FirstSlots];
        private int[] _origins = new int[FirstSlots]; // four times the parent, plus the move from it
        private int[] _slots = new int[FirstSlots]; // a hash table of states, plus one; 0 is empty
        private int _slotCount;
        private int _words;

        public int Count { get; private set; }

        /// <summary>Whether the keys have taken all the memory that a search may have.</summary>
        public bool IsFull => (long)Count * _words >= MostKeyWords;

        public void Clear()
        {
            (Count, _words) = (0, 1);
            Rehash(FirstSlots);
        }

        public ReadOnlySpan<ulong> KeyOf(int state) => _keys.AsSpan(state * _words, _words);

        /// <summary>Adds a state, unless it is already there.</summary>
        public void Add(ulong[] key, int parent, Direction move)
        {
            int slot = SlotOf(key);
            for (; _slots[slot] != 0; slot = (slot + 1) & (_slotCount - 1))
            {
                if (HasKey(_slots[slot] - 1, key))
                {
                    return;
                }
            }
            Reserve(ref _keys, (Count + 1) * _words);
            Reserve(ref _origins, Count + 1);
            for (int word = 0; word < key.Length; word++)
            {
                _keys[Count * _words + word] = key[word];
            }
            _origins[Count] = 4 * parent + (int)move;
            _slots[slot] = ++Count;
            if (2 * Count > _slotCount)
            {
                Rehash(4 * _slotCount);
            }
        }

        /// <summary>Lengthens every key with zeros, which leave its hash as it was.</summary>
        public void Widen(int words)
        {
            Reserve(ref _keys, Count * words);
            for (int state = Count - 1; state >= 0; state--)
            {
                Span<ulong> wider = _keys.AsSpan(state * words, words);
                KeyOf(state).CopyTo(wider);
                wider.Slice(_words).Clear();
            }
            _words = words;
        }

        /// <summary>The moves from the first state to this one, and then one more.</summary>
        public IEnumerable<Direction> MovesTo(int state, Direction last)
        {
            var moves = new Stack<Direction>();
            moves.Push(last);
            for (; state > 0; state = _origins[state] / 4)
            {
                moves.Push((Direction)(_origins[state] % 4));
            }
            return moves;
        }

        private static void Reserve<T>(ref T[] array, int length)
        {
            if (array.Length < length)
            {
                Array.Resize(ref array, length + length / 2);
            }
        }

        private bool HasKey(int state, ulong[] key)
        {
            for (int word = 0; word < key.Length; word++)
            {
                if (_keys[state * _words + word] != key[word])
                {
                    return false;
                }
            }
            return true;
        }

        private int SlotOf(ReadOnlySpan<ulong> key)
        {
            const ulong Odd = 0x9E3779B97F4A7C15;
            ulong hash = 0;
            for (int word = key.Length - 1; word >= 0; word--)
            {
                hash = unchecked((hash ^ key[word]) * Odd);
                hash = unchecked((hash ^ hash >> 32) * Odd);
            }
            return (int)(hash >> 33) & (_slotCount - 1);
        }

        private void Rehash(int slotCount)
        {
            _slotCount = slotCount;
            if (_slots.Length < slotCount)
            {
                _slots = new int[slotCount];
            }
            Array.Clear(_slots, 0, slotCount);
            for (int state = 0; state < Count; state++)
            {
                int slot = SlotOf(KeyOf(state));
                while (_slots[slot] != 0)
                {
                    slot = (slot + 1) & (slotCount - 1);
                }
                _slots[slot] = state + 1;
            }
        }
    }
}
