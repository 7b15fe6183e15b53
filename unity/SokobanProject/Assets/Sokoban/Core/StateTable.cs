using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Sokoban.Core
{
    /// <summary>
    /// The states that a search has reached, numbered in order, and how it reached each. Whole keys
    /// are compared, so two states are never mistaken for one. The arrays serve search after search.
    /// </summary>
    internal sealed class StateTable
    {
        private const int FirstSlots = 1024;
        private const int MostKeyWords = 1 << 27; // 1 GiB
        private const int BatchSize = 64;

        // A slot of the hash table is 0, or a state plus one with a few more bits of its hash above.
        // Those bits tell most other states apart without fetching their keys.
        private const uint StateBits = (1 << 26) - 1;

        private readonly ulong[] _offeredHashes = new ulong[BatchSize];
        private ulong[] _keys = new ulong[FirstSlots]; // the states', and then those on offer
        private int[] _origins = new int[FirstSlots]; // four times the parent, plus the move from it
        private uint[] _slots = new uint[FirstSlots];
        private int _slotMask;
        private int _words;
        private int _offered;

        public int Count { get; private set; }

        /// <summary>Whether the states have taken all the room that a search may have.</summary>
        public bool IsFull => (long)Count * _words >= MostKeyWords || Count >= StateBits - 2 * BatchSize;

        public void Clear()
        {
            (Count, _offered, _words) = (0, 0, 1);
            Rehash(FirstSlots);
        }

        public ReadOnlySpan<ulong> KeyOf(int state) => _keys.AsSpan(state * _words, _words);

        /// <summary>The state is added by <see cref="AddOffered"/>, unless it is already there.</summary>
        public void Offer(ulong[] key, int parent, Direction move)
        {
            int index = Count + _offered;
            for (int word = 0; word < key.Length; word++)
            {
                _keys[index * key.Length + word] = key[word];
            }
            if (Count > 0 && HaveOneKey(index, _origins[parent] / 4))
            {
                return; // the commonest repeat, a step back, needs no look-up
            }
            _origins[index] = 4 * parent + (int)move;
            _offeredHashes[_offered++] = HashOf(key);
            if (_offered == BatchSize)
            {
                AddOffered();
            }
        }

        public void AddOffered()
        {
            // A large table waits on memory. Asked for all at once, the slots arrive together.
            for (int offer = 0; offer < _offered; offer++)
            {
                _ = Volatile.Read(ref _slots[SlotOf(_offeredHashes[offer])]);
            }
            for (int offer = 0, first = Count; offer < _offered; offer++)
            {
                AddIfNew(first + offer, _offeredHashes[offer]);
            }
            _offered = 0;
            MakeRoom();
        }

        /// <summary>Lengthens every key with zeros, which leave its hash as it was.</summary>
        public void Widen(int words)
        {
            Reserve(ref _keys, (Count + BatchSize) * words);
            for (int state = Count + _offered - 1; state >= 0; state--)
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

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static ulong HashOf(ReadOnlySpan<ulong> key)
        {
            const ulong Odd = 0x9E3779B97F4A7C15;
            ulong hash = 0;
            for (int word = key.Length - 1; word >= 0; word--)
            {
                hash = unchecked((hash ^ key[word]) * Odd);
                hash = unchecked((hash ^ hash >> 32) * Odd);
            }
            return hash;
        }

        private static uint TagOf(ulong hash) => unchecked((uint)hash) & ~StateBits;

        private static void Reserve<T>(ref T[] array, int length)
        {
            if (array.Length < length)
            {
                Array.Resize(ref array, length + length / 2);
            }
        }

        private int SlotOf(ulong hash) => (int)(hash >> 33) & _slotMask;

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private void AddIfNew(int offer, ulong hash)
        {
            int slot = SlotOf(hash);
            for (; _slots[slot] != 0; slot = (slot + 1) & _slotMask)
            {
                int state = (int)(_slots[slot] & StateBits) - 1;
                if ((_slots[slot] & ~StateBits) == TagOf(hash) && HaveOneKey(state, offer))
                {
                    return;
                }
            }
            for (int word = 0; word < _words; word++)
            {
                _keys[Count * _words + word] = _keys[offer * _words + word];
            }
            _origins[Count] = _origins[offer];
            _slots[slot] = TagOf(hash) | (uint)++Count;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private bool HaveOneKey(int state, int other)
        {
            for (int word = 0; word < _words; word++)
            {
                if (_keys[state * _words + word] != _keys[other * _words + word])
                {
                    return false;
                }
            }
            return true;
        }

        private void MakeRoom()
        {
            Reserve(ref _keys, (Count + BatchSize) * _words);
            Reserve(ref _origins, Count + BatchSize);
            if (2 * Count > _slotMask)
            {
                Rehash(4 * (_slotMask + 1));
            }
        }

        private void Rehash(int slotCount)
        {
            _slotMask = slotCount - 1;
            if (_slots.Length < slotCount)
            {
                _slots = new uint[slotCount];
            }
            Array.Clear(_slots, 0, slotCount);
            for (int state = 0; state < Count; state++)
            {
                ulong hash = HashOf(KeyOf(state));
                int slot = SlotOf(hash);
                while (_slots[slot] != 0)
                {
                    slot = (slot + 1) & _slotMask;
                }
                _slots[slot] = TagOf(hash) | (uint)(state + 1);
            }
        }
    }
}
