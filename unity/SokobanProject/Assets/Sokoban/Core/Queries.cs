using System.IO;
using System.Runtime.InteropServices;
using System.Text;

namespace Sokoban.Core
{
    /// <summary>
    /// Answers the bridge's questions about levels, apart from the boards in play. Each question is
    /// a board as text and then some actions, and each of those follows its length.
    /// </summary>
    internal sealed class Queries
    {
        // After this many states the rest of a record goes unanswered, and Python asks again. So it
        // can be interrupted, and the editor can draw.
        private const int StatesInOneAnswer = 1_000_000;

        private static readonly View AnyLevel = new(ViewKind.Window, 3, 3, stay: true);

        private readonly Search _search = new();
        private readonly GridManager _grid = new();

        /// <summary>Plays each question's actions, until they solve its level, and notes all that happens.</summary>
        public static byte[] Replay(Rules rules, BinaryReader questions)
        {
            // Nothing stops a replay but the solution. This only has the board watch for deadlocks.
            (rules.EndOnDeadlock, rules.Symmetry) = (true, false);
            var levels = new Level[1];
            var grid = new GridManager();
            using var answer = new MemoryStream();
            using var writer = new BinaryWriter(answer);
            Board board = null;
            while (HasMore(questions))
            {
                levels[0] = ReadLevel(questions, grid);
                board ??= new Game(AnyLevel, rules, 1, new[] { levels }).Boards[0];
                board.BeginEpisode();
                WriteReplay(board, ReadBytes(questions), writer);
            }
            return answer.ToArray();
        }

        /// <summary>Searches from where each question's actions lead.</summary>
        public byte[] Search(BinaryReader questions)
        {
            int maxStates = questions.ReadInt32();
            using var answer = new MemoryStream();
            using var writer = new BinaryWriter(answer);
            for (long states = 0; states < StatesInOneAnswer && HasMore(questions); states += _search.States)
            {
                ReadLevel(questions, _grid);
                foreach (byte action in ReadBytes(questions))
                {
                    if (action < View.StayAction && !_grid.IsLevelComplete())
                    {
                        _grid.TryMove((Direction)action, out _);
                    }
                }
                writer.Write((byte)_search.Run(_grid, maxStates));
                writer.Write(_search.States);
                writer.Write(_search.Solution?.Length ?? 0);
                writer.Write(Encoding.ASCII.GetBytes(_search.Solution ?? ""));
            }
            return answer.ToArray();
        }

        private static void WriteReplay(Board board, byte[] actions, BinaryWriter writer)
        {
            void WriteFrame(double reward, Move move)
            {
                writer.Write(reward);
                writer.Write((byte)move);
                writer.Write(board.IsDeadlocked);
                writer.Write(MemoryMarshal.AsBytes(board.Grid.Squares));
            }

            writer.Write((byte)board.Grid.Height);
            writer.Write((byte)board.Grid.Width);
            long countAt = writer.BaseStream.Position;
            writer.Write(0); // the number of moves, which is not known yet
            WriteFrame(0, Move.Blocked);
            while (board.Steps < actions.Length && board.Ending != Ending.Solved)
            {
                double reward = board.Step(actions[board.Steps]);
                WriteFrame(reward, board.LastMove);
            }
            writer.Write(board.Grid.IsLevelComplete());
            writer.BaseStream.Position = countAt;
            writer.Write(board.Steps);
            writer.Seek(0, SeekOrigin.End);
        }

        private static bool HasMore(BinaryReader reader) => reader.BaseStream.Position < reader.BaseStream.Length;

        private static Level ReadLevel(BinaryReader reader, GridManager grid) =>
            grid.ParseLevel(Encoding.UTF8.GetString(ReadBytes(reader)));

        private static byte[] ReadBytes(BinaryReader reader)
        {
            int length = reader.ReadInt32();
            return length >= 0 && length <= reader.BaseStream.Length - reader.BaseStream.Position
                ? reader.ReadBytes(length)
                : throw new EndOfStreamException();
        }
    }
}
