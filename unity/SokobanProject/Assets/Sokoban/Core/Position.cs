using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Sokoban.Core
{
    /// <summary>
    /// The squares in play and the rules' state. A rule changes the squares only through this class,
    /// which notes each change, so any move can be reported and undone.
    /// </summary>
    public abstract class Position
    {
        internal static readonly Direction[] Directions =
        {
            Direction.Up, Direction.Down, Direction.Left, Direction.Right,
        };

        /// <summary>What the rules remember.</summary>
        public RuleState State;

        private Square[] _squares = Array.Empty<Square>();
        private Change[] _changes = new Change[8];
        private BoxMove[] _boxMoves = new BoxMove[1];
        private int _area;
        private int _changeCount;
        private int _boxMoveCount;
        private (int Player, int Boxes, int BoxesOffGoals) _before;

        public Level Level { get; private set; }
        public int Height { get; private set; }
        public int Width { get; private set; }

        /// <summary>The player's square, which is row * Width + column.</summary>
        public int Player { get; private set; }
        public int Boxes { get; private set; }
        public int BoxesOffGoals { get; private set; }

        /// <summary>What every square holds now, row by row from the top.</summary>
        public ReadOnlySpan<Square> Squares => _squares.AsSpan(0, _area);

        /// <summary>The boxes that the last move moved.</summary>
        public ReadOnlySpan<BoxMove> BoxMoves => _boxMoves.AsSpan(0, _boxMoveCount);

        /// <summary>All that the last move changed.</summary>
        internal ReadOnlySpan<Change> Changes => _changes.AsSpan(0, _changeCount);

        /// <summary>A position is a row of bytes, its cells: the squares, and then the rules' state.</summary>
        internal int Cells => _area + BytesOf(ref State).Length;

        /// <summary>Starts the level that a text draws, one row to a line.</summary>
        public Level ParseLevel(string board, string name = "")
        {
            Load(LevelParser.Parse(board.TrimEnd().TrimStart('\r', '\n').Split('\n'), name));
            return Level;
        }

        /// <summary>Starts a level.</summary>
        public void Load(Level level) => Load(level, level.Squares, default);

        /// <summary>Takes on another position.</summary>
        public void Load(Position other) => Load(other.Level, other.Squares, other.State);

        /// <summary>Whether a square holds any of the given contents.</summary>
        public bool Has(int square, Square contents) => (_squares[square] & contents) != 0;

        /// <summary>Makes a move, unless it is blocked.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool TryMove(Direction direction, out Move move)
        {
            (_changeCount, _boxMoveCount, _before) = (0, 0, (Player, Boxes, BoxesOffGoals));
            if (Fingerprint.IsClassic)
            {
                Apply(direction);
            }
            else
            {
                ApplyAndNoteState(direction);
                ForgetRoundTrips();
            }
            move = _boxMoveCount > 0 ? Move.Push : _changeCount > 0 ? Move.Walk : Move.Blocked;
            return move != Move.Blocked;
        }

        /// <summary>Takes back the last move. Only that one can be undone.</summary>
        public void Undo()
        {
            foreach (Change change in Changes)
            {
                CellAt(change.Cell) ^= change.Bits;
            }
            if (_changeCount > 0)
            {
                (Player, Boxes, BoxesOffGoals) = _before;
            }
            (_changeCount, _boxMoveCount) = (0, 0);
        }

        /// <summary>What a move would do. It is made and undone, so the last move is forgotten.</summary>
        public Move Preview(Direction direction)
        {
            TryMove(direction, out Move move);
            Undo();
            return move;
        }

        /// <summary>Flips some bits of a cell, as a step on the way to another position.</summary>
        internal void Flip(int cell, Square bits)
        {
            ref Square contents = ref CellAt(cell);
            Square before = contents;
            contents ^= bits;
            if (cell < _area)
            {
                Player = (bits & contents & Square.Player) != 0 ? cell : Player;
                Boxes += BoxesIn(contents) - BoxesIn(before);
                BoxesOffGoals += BoxesOffGoalsIn(contents) - BoxesOffGoalsIn(before);
            }
        }

        /// <summary>The rule of a move.</summary>
        protected abstract void Apply(Direction direction);

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        protected void MovePlayer(int to)
        {
            if (to != Player)
            {
                _squares[Player] ^= Square.Player;
                _squares[to] ^= Square.Player;
                Note(Player, Square.Player);
                Note(to, Square.Player);
                Player = to;
            }
        }

        protected void MoveBox(int from, int to)
        {
            if (from == to)
            {
                return;
            }
            if (!Has(from, Square.Box) || Has(to, Square.Box))
            {
                throw new SokobanException("A rule called MoveBox from a square with no box, or to one with a box.");
            }
            FlipAndNote(from, Square.Box);
            FlipAndNote(to, Square.Box);
            NoteBoxMove(from, to);
        }

        /// <summary>Puts tiles on a square. A box that is put there is a new one.</summary>
        protected void Add(int square, Square tiles) => Toggle(square, tiles & ~_squares[square]);

        /// <summary>Takes tiles off a square. A box that is taken off leaves the game.</summary>
        protected void Remove(int square, Square tiles) => Toggle(square, tiles & _squares[square]);

        private static int BoxesIn(Square square) => (square & Square.Box) != 0 ? 1 : 0;

        private static int BoxesOffGoalsIn(Square square) =>
            (square & (Square.Box | Square.Goal)) == Square.Box ? 1 : 0;

        // If the compiler stops here, RuleState has a field that is not a number, a bool or an enum.
        private static Span<Square> BytesOf<T>(ref T state) where T : unmanaged =>
            MemoryMarshal.Cast<T, Square>(MemoryMarshal.CreateSpan(ref state, 1));

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private ref Square CellAt(int cell) =>
            ref cell < _area ? ref _squares[cell] : ref BytesOf(ref State)[cell - _area];

        private void Load(Level level, ReadOnlySpan<Square> squares, RuleState state)
        {
            if (_squares.Length < squares.Length)
            {
                _squares = new Square[squares.Length];
            }
            squares.CopyTo(_squares);
            (Level, Height, Width, State) = (level, level.Height, level.Width, state);
            (_area, Boxes, BoxesOffGoals, _changeCount, _boxMoveCount) = (squares.Length, 0, 0, 0, 0);
            for (int square = 0; square < squares.Length; square++)
            {
                if ((squares[square] & (Square.Box | Square.Player)) != 0)
                {
                    Player = Has(square, Square.Player) ? square : Player;
                    Boxes += BoxesIn(squares[square]);
                    BoxesOffGoals += BoxesOffGoalsIn(squares[square]);
                }
            }
        }

        private void ApplyAndNoteState(Direction direction)
        {
            RuleState state = State;
            object[] fields = StrayFields.Read(this);
            Apply(direction);
            StrayFields.CheckUnchanged(this, fields);
            Span<Square> before = BytesOf(ref state), after = BytesOf(ref State);
            for (int index = 0; index < after.Length; index++)
            {
                if (before[index] != after[index])
                {
                    Note(_area + index, before[index] ^ after[index]);
                }
            }
        }

        /// <summary>What ends where it began has not moved, as when a teleport sends the player back.</summary>
        private void ForgetRoundTrips()
        {
            for (int index = _boxMoveCount - 1; index >= 0; index--)
            {
                if (_boxMoves[index].From == _boxMoves[index].To)
                {
                    _boxMoves[index] = _boxMoves[--_boxMoveCount];
                }
            }
            if (_changeCount > 0 && _boxMoveCount == 0 && Player == _before.Player && ChangesCancelOut())
            {
                _changeCount = 0;
            }
        }

        private bool ChangesCancelOut() => _changes.Take(_changeCount)
            .GroupBy(change => change.Cell, change => change.Bits)
            .All(flips => flips.Aggregate((a, b) => a ^ b) == Square.Floor);

        private void Toggle(int square, Square tiles)
        {
            if ((tiles & Square.Player) != 0)
            {
                throw new SokobanException("A rule added or removed the player. Use MovePlayer.");
            }
            if (tiles != Square.Floor)
            {
                FlipAndNote(square, tiles);
            }
            if ((tiles & Square.Box) != 0)
            {
                bool appears = Has(square, Square.Box);
                NoteBoxMove(appears ? BoxMove.Nowhere : square, appears ? square : BoxMove.Nowhere);
            }
        }

        private void FlipAndNote(int square, Square bits)
        {
            Flip(square, bits);
            Note(square, bits);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private void Note(int cell, Square bits)
        {
            if (_changeCount == _changes.Length)
            {
                MakeRoomForChanges();
            }
            _changes[_changeCount++] = new Change(cell, bits);
        }

        private void MakeRoomForChanges()
        {
            const int MostChanges = 1 << 22;
            if (_changes.Length >= MostChanges)
            {
                throw new SokobanException("A move never ends: a rule goes on changing the board in a loop.");
            }
            Array.Resize(ref _changes, 2 * _changes.Length);
        }

        /// <summary>A box that a rule moves in several steps is reported once, from first to last.</summary>
        private void NoteBoxMove(int from, int to)
        {
            for (int index = 0; index < _boxMoveCount && from != BoxMove.Nowhere; index++)
            {
                if (_boxMoves[index].To == from)
                {
                    _boxMoves[index] = new BoxMove(_boxMoves[index].From, to);
                    return;
                }
            }
            if (_boxMoveCount == _boxMoves.Length)
            {
                Array.Resize(ref _boxMoves, 2 * _boxMoveCount);
            }
            _boxMoves[_boxMoveCount++] = new BoxMove(from, to);
        }

        /// <summary>The bits of one cell that were flipped.</summary>
        internal readonly struct Change
        {
            public Change(int cell, Square bits)
            {
                (Cell, Bits) = (cell, bits);
            }

            public int Cell { get; }
            public Square Bits { get; }
        }
    }
}
