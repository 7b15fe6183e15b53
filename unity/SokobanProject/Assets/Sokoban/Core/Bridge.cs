using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;

namespace Sokoban.Core
{
    /// <summary>
    /// The player's end of the side channel that our Python bridge speaks; docs/reference/player.md lays out
    /// the records. A host passes on what arrives, and sends the replies with its next exchange.
    /// </summary>
    public sealed class Bridge : IDisposable
    {
        public static readonly Guid ChannelId = new("7b1d5c0e-6a43-4f0b-9c57-50b0ba11a6e7");

        private const int Version = 2;

        private readonly Queries _queries = new();
        private readonly List<byte[]> _replies = new();
        private List<Level> _levels;
        private StepReport _report;
        private bool _isGreeted;
        private DirectLink _offered;
        private DirectLink _direct;

        private enum Request : byte
        {
            Hello,
            Load,
            LoadMore,
            Pin,
            Reset,
            Step,
            Seeds,
            Direct,
            Setup,
            Search,
            Replay,
        }

        internal enum Reply : byte
        {
            Hello,
            Report,
            Error,
            Answer,
            Direct,
        }

        /// <summary>
        /// The game that Python has set up. In a batch it may come late, and be replaced. It stays null
        /// under any other trainer, and the host then makes its own from <see cref="PlayerOptions"/>.
        /// </summary>
        public Game Game { get; private set; }

        /// <summary>
        /// Whether the bridge plays every board itself. The host then runs one carrier agent, with
        /// one input and one action, only to keep the exchanges going.
        /// </summary>
        public bool IsBatch { get; private set; }

        /// <summary>How long a host that draws the game should show each move.</summary>
        public double SecondsPerMove { get; private set; }

        /// <summary>
        /// Whether records now come by the direct link. Until that ends, the host calls
        /// <see cref="Serve"/> in place of each exchange.
        /// </summary>
        public bool IsDirect => _direct != null;

        /// <summary>Acts on one record from Python. A bad one is answered with its cause.</summary>
        public void Receive(byte[] record) => Handle(record);

        /// <summary>
        /// The records for the next exchange. Call it once for each, after every board that needs a
        /// new episode has begun it.
        /// </summary>
        public byte[][] TakeReplies()
        {
            if (Game != null && !Game.IsLoading)
            {
                _replies.Add(_report.Take().ToArray());
            }
            byte[][] replies = _replies.ToArray();
            _replies.Clear();
            (_direct, _offered) = (_offered ?? _direct, null); // Python hears of it in these replies
            return replies;
        }

        /// <summary>Answers the direct link until the boards have moved once, or Python has gone.</summary>
        /// <param name="patience">How long to go on without a move; by default, for ever.</param>
        public void Serve(TimeSpan? patience = null)
        {
            Stopwatch clock = patience == null ? null : Stopwatch.StartNew();
            bool moved = false;
            while (!moved && IsDirect && (clock == null || (clock.Elapsed < patience && _direct.Hears(patience.Value))))
            {
                ArraySegment<byte> record = _direct.Receive();
                if (record.Count == 0)
                {
                    Dispose();
                    return;
                }
                Handle(record);
                moved = _replies.Count == 0 && (Request)record[0] is Request.Step or Request.Reset;
                _direct.Send(moved ? _report.Take() : _replies.FirstOrDefault());
                _replies.Clear();
            }
        }

        /// <summary>Ends the direct link, which tells Python that the player has gone.</summary>
        public void Dispose()
        {
            _offered?.Dispose();
            _direct?.Dispose();
            (_offered, _direct) = (null, null);
        }

        private void Handle(ArraySegment<byte> record)
        {
            try
            {
                bool isStep = record.Count > 0 && (Request)record[0] == Request.Step;
                if (isStep && IsBatch && Game is { IsLoading: false } && record.Count == 1 + Game.Boards.Count)
                {
                    _report.Play(record.AsSpan(1));
                    return;
                }
                using var reader = new BinaryReader(new MemoryStream(record.Array, record.Offset, record.Count));
                var request = (Request)reader.ReadByte();
                if (request == Request.Hello)
                {
                    Greet(reader);
                }
                else if (_isGreeted)
                {
                    Obey(request, reader, record);
                }
            }
            catch (Exception error) when (error is SokobanException or EndOfStreamException)
            {
                Send(Reply.Error, Encoding.UTF8.GetBytes(error.Message));
            }
        }

        private void Send(Reply reply, byte[] body)
        {
            var record = new byte[1 + body.Length];
            record[0] = (byte)reply;
            body.CopyTo(record, 1);
            _replies.Add(record);
        }

        /// <summary>The game in lines of words: its rules, its reward terms, and then each tile.</summary>
        private static string Description()
        {
            IEnumerable<string> tiles = Tiles.All.Select(tile => $"{tile.Name} {tile.Letters} {tile.Colour}");
            string rules = $"{(Fingerprint.IsClassic ? "classic" : "custom")} {Fingerprint.Current}";
            return string.Join("\n", tiles.Prepend(string.Join(" ", Rules.WeightKeys)).Prepend(rules));
        }

        private static Rules ReadRules(BinaryReader reader)
        {
            var rules = new Rules
            {
                MaxSteps = reader.ReadInt32(),
                Mask = (Mask)reader.ReadByte(),
                Symmetry = reader.ReadBoolean(),
                EndOnDeadlock = reader.ReadBoolean(),
                ScaleDeadlock = reader.ReadBoolean(),
            };
            for (int term = 0; term < rules.Weights.Length; term++)
            {
                rules.Weights[term] = reader.ReadDouble();
            }
            return rules;
        }

        private void Greet(BinaryReader reader)
        {
            Send(Reply.Hello, BitConverter.GetBytes(Version).Concat(Encoding.UTF8.GetBytes(Description())).ToArray());
            _isGreeted = reader.ReadInt32() == Version; // if not, Python sees ours and tells the user
            IsBatch = _isGreeted && reader.ReadBoolean();
        }

        private void SetUp(BinaryReader reader)
        {
            int boards = reader.ReadInt32();
            SecondsPerMove = reader.ReadDouble();
            var view = new View(
                (ViewKind)reader.ReadByte(), reader.ReadByte(), reader.ReadByte(), reader.ReadBoolean());
            (Game, _levels) = (null, new List<Level>());
            _report = new StepReport(new Game(view, ReadRules(reader), boards, new[] { _levels }), IsBatch);
        }

        private void Obey(Request request, BinaryReader reader, ReadOnlySpan<byte> record)
        {
            switch (request)
            {
                case Request.Setup:
                    SetUp(reader);
                    break;
                case Request.Search:
                    Send(Reply.Answer, _queries.Search(reader));
                    break;
                case Request.Replay:
                    Send(Reply.Answer, Queries.Replay(ReadRules(reader), reader));
                    break;
                case Request.Load or Request.LoadMore when _report != null:
                    Load(Encoding.UTF8.GetString(record.Slice(1)), request == Request.Load);
                    break;
                case Request.Pin when Game != null:
                    Pin(reader);
                    break;
                case Request.Seeds when Game != null:
                    SeedEach(reader);
                    break;
                case Request.Reset when Game != null:
                    Reset(record.Length > 1 ? reader.ReadUInt64() : (ulong?)null);
                    break;
                case Request.Direct when IsBatch && !IsDirect:
                    _offered = DirectLink.Open(reader.ReadUInt16(), record.Slice(1 + sizeof(ushort)));
                    Send(Reply.Direct, BitConverter.GetBytes(_offered != null));
                    break;
                default:
                    throw new SokobanException($"Request {request} is malformed or out of turn.");
            }
        }

        private void Load(string boards, bool replace)
        {
            var grid = new GridManager();
            int known = replace ? 0 : _levels.Count;
            Level[] levels = boards.Split("\n;\n")
                .Select((board, index) => grid.ParseLevel(board, $"Level {known + index + 1}"))
                .ToArray();
            Game.CheckFit(_report.Game.View, levels);
            _levels.RemoveRange(known, _levels.Count - known);
            _levels.AddRange(levels);

            // Hosts see the game only once it has levels to begin episodes with.
            Game = _report.Game;
            Game.IsLoading = true;
            foreach (Board board in Game.Boards)
            {
                board.Pin = -1;
            }
        }

        private void Pin(BinaryReader reader)
        {
            foreach (Board board in Game.Boards)
            {
                int level = reader.ReadInt32();
                board.Pin = level < _levels.Count
                    ? level
                    : throw new SokobanException($"There is no level {level} to pin.");
            }
        }

        /// <summary>Each board that is given a seed draws as it would alone with that seed.</summary>
        private void SeedEach(BinaryReader reader)
        {
            foreach (Board board in Game.Boards)
            {
                (bool given, ulong seed) = (reader.ReadBoolean(), reader.ReadUInt64());
                if (given)
                {
                    board.Random = new SplitMix64(new SplitMix64(seed).Next());
                }
            }
        }

        private void Reset(ulong? seed)
        {
            Game.IsLoading = false;
            if (seed.HasValue)
            {
                Game.Seed(seed.Value);
            }
            if (IsBatch) // otherwise ML-Agents' own reset follows, and restarts each agent
            {
                foreach (Board board in Game.Boards)
                {
                    board.BeginEpisode();
                }
            }
        }
    }
}
