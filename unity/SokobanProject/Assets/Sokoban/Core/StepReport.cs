using System;
using System.Buffers.Binary;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;

namespace Sokoban.Core
{
    /// <summary>
    /// What the bridge tells Python after a step. Beside agents it adds only what ML-Agents does not
    /// carry: levels, endings and summaries. In a batch it holds the whole step.
    /// </summary>
    internal sealed class StepReport
    {
        private readonly Board[] _boards;
        private readonly byte[] _endings;
        private readonly double[] _rewards;
        private readonly byte[] _packed;
        private readonly MemoryStream _summaries = new();
        private readonly MemoryStream _lastObservations = new();
        private byte[] _record = Array.Empty<byte>();

        public StepReport(Game game, bool isBatch)
        {
            (Game, IsBatch) = (game, isBatch);
            _boards = game.Boards.ToArray();
            _endings = new byte[_boards.Length];
            _rewards = new double[_boards.Length];
            _packed = new byte[(game.View.Inputs + 7) / 8];
            game.EpisodeEnded += NoteEnding;
        }

        public Game Game { get; }
        private bool IsBatch { get; }

        /// <summary>Takes one action on every board, as each board's agent would.</summary>
        public void Play(ReadOnlySpan<byte> actions)
        {
            for (int index = 0; index < actions.Length; index++)
            {
                Board board = _boards[index];
                _rewards[index] = board.Step(actions[index]);
                if (board.Ending != Ending.Running)
                {
                    Pack(board.Observe(), _packed);
                    _lastObservations.Write(_packed);
                    board.BeginEpisode();
                }
            }
        }

        /// <summary>The record of everything since the last one. It lasts until the next.</summary>
        public ReadOnlySpan<byte> Take()
        {
            int count = _boards.Length, eachInBatch = IsBatch ? sizeof(double) + 1 + _packed.Length : 0;
            int length = 1 + count * (1 + sizeof(int) + eachInBatch)
                + (int)(_summaries.Length + _lastObservations.Length);
            if (_record.Length < length)
            {
                _record = new byte[2 * length];
            }
            Span<byte> rest = _record;
            Next(ref rest, 1)[0] = (byte)Bridge.Reply.Report;
            _endings.CopyTo(Next(ref rest, count));
            Span<byte> levels = Next(ref rest, count * sizeof(int));
            Drain(_summaries, ref rest);
            MemoryMarshal.AsBytes(_rewards.AsSpan(0, IsBatch ? count : 0)).CopyTo(rest);
            Span<byte> masks = IsBatch ? Next(ref rest, count * (sizeof(double) + 1))[^count..] : default;
            for (int index = 0; index < count; index++)
            {
                Board board = _boards[index];
                BinaryPrimitives.WriteInt32LittleEndian(levels.Slice(index * sizeof(int)), board.LevelIndex);
                if (IsBatch)
                {
                    masks[index] = (byte)board.AllowedActions();
                    Pack(board.Observe(), Next(ref rest, _packed.Length));
                }
            }
            Drain(_lastObservations, ref rest);
            Array.Clear(_endings, 0, count);
            Array.Clear(_rewards, 0, count);
            return _record.AsSpan(0, length);
        }

        private static Span<byte> Next(ref Span<byte> rest, int length)
        {
            Span<byte> part = rest.Slice(0, length);
            rest = rest.Slice(length);
            return part;
        }

        private static void Drain(MemoryStream part, ref Span<byte> rest)
        {
            int length = (int)part.Length;
            part.GetBuffer().AsSpan(0, length).CopyTo(Next(ref rest, length));
            part.SetLength(0);
        }

        private void NoteEnding(Board board)
        {
            _endings[board.Index] = (byte)board.Ending;
            Span<int> counts = stackalloc[]
            {
                board.Index, board.LevelIndex, board.Steps, board.Pushes, board.BlockedMoves,
            };
            _summaries.Write(MemoryMarshal.AsBytes(counts));
            _summaries.Write(MemoryMarshal.AsBytes(board.Terms));
        }

        /// <summary>Zeros and ones as bits, the first in the lowest.</summary>
        private static void Pack(ReadOnlySpan<byte> inputs, Span<byte> bits)
        {
            // This product gathers the low bits of eight bytes at its top.
            const ulong Gather = 0x0102040810204080;
            ReadOnlySpan<ulong> eights = MemoryMarshal.Cast<byte, ulong>(inputs);
            for (int index = 0; index < eights.Length; index++)
            {
                bits[index] = (byte)(unchecked(eights[index] * Gather) >> 56);
            }
            if (eights.Length < bits.Length)
            {
                int last = 0;
                for (int input = inputs.Length - 1; input >= eights.Length * sizeof(ulong); input--)
                {
                    last = last << 1 | inputs[input];
                }
                bits[eights.Length] = (byte)last;
            }
        }
    }
}
