using System;
using System.Collections.Generic;

namespace Sokoban.Core
{
    /// <summary>
    /// Finds positions that can never be solved: a box on a dead square, or frozen off its goal.
    /// That holds only for the classic rules. In a custom game it is a hint, which a search must prove.
    /// </summary>
    internal sealed class Deadlocks
    {
        private readonly GridManager _grid;
        private readonly Proofs _proofs;
        private readonly List<int> _group = new();
        private bool[] _frozen = Array.Empty<bool>();
        private bool _isTooLargeToProve;

        public Deadlocks(GridManager grid, Proofs proofs)
        {
            (_grid, _proofs) = (grid, proofs);
        }

        /// <summary>All floor that a lone box cannot be pulled to from some goal.</summary>
        public static bool[] DeadSquares(Level level)
        {
            var dead = new bool[level.Squares.Length];
            for (int square = 0; square < dead.Length; square++)
            {
                dead[square] = !level.Has(square, Square.Wall | Square.Goal);
            }
            Queue<int> frontier = level.Goals();
            while (frontier.TryDequeue(out int square))
            {
                foreach (Direction direction in Position.Directions)
                {
                    int offset = level.Offset(direction);
                    if (dead[square + offset] && !level.Has(square + 2 * offset, Square.Wall))
                    {
                        dead[square + offset] = false;
                        frontier.Enqueue(square + offset);
                    }
                }
            }
            return dead;
        }

        public void BeginEpisode() => _isTooLargeToProve = false;

        public bool AnyBoxIsDeadlocked()
        {
            for (int square = 0; square < _grid.Height * _grid.Width; square++)
            {
                if (_grid.Has(square, Square.Box) && IsStuck(square))
                {
                    return IsProved();
                }
            }
            return false;
        }

        /// <summary>Whether the last move deadlocked a box that it moved.</summary>
        public bool LastMoveDeadlocked()
        {
            foreach (BoxMove box in _grid.BoxMoves)
            {
                if (box.To != BoxMove.Nowhere && IsStuck(box.To))
                {
                    return IsProved();
                }
            }
            return false;
        }

        /// <summary>Whether a push would deadlock a box.</summary>
        public bool PushDeadlocks(Direction direction)
        {
            _grid.TryMove(direction, out _);
            bool deadlocked = LastMoveDeadlocked();
            _grid.Undo();
            return deadlocked;
        }

        /// <summary>Once a search has run out, the episode's others would too, so they are not made.</summary>
        private bool IsProved()
        {
            if (Fingerprint.IsClassic)
            {
                return true;
            }
            SearchStatus status = _isTooLargeToProve ? SearchStatus.Undecided : _proofs.Judge(_grid);
            _isTooLargeToProve = status == SearchStatus.Undecided;
            return status == SearchStatus.Unsolvable;
        }

        /// <summary>Whether a box is on a dead square, or in a frozen group off its goals.</summary>
        private bool IsStuck(int box)
        {
            if (_grid.Level.IsDead(box))
            {
                return true;
            }
            FreezeGroupOf(box);
            ReleaseThoseThatCanMove();
            bool deadlocked = false;
            foreach (int member in _group)
            {
                deadlocked |= _frozen[member] && !_grid.Has(member, Square.Goal);
                _frozen[member] = false;
            }
            return deadlocked;
        }

        // Suppose that every box joined to this one is frozen...
        private void FreezeGroupOf(int box)
        {
            if (_frozen.Length < _grid.Squares.Length)
            {
                _frozen = new bool[_grid.Squares.Length];
            }
            _group.Clear();
            _group.Add(box);
            _frozen[box] = true;
            for (int done = 0; done < _group.Count; done++)
            {
                foreach (Direction direction in Position.Directions)
                {
                    int neighbour = _group[done] + _grid.Level.Offset(direction);
                    if (_grid.Has(neighbour, Square.Box) && !_frozen[neighbour])
                    {
                        _frozen[neighbour] = true;
                        _group.Add(neighbour);
                    }
                }
            }
        }

        // ...then release each that could move. The rest hold one another for ever.
        private void ReleaseThoseThatCanMove()
        {
            for (bool released = true; released;)
            {
                released = false;
                foreach (int box in _group)
                {
                    if (_frozen[box] && !(IsHeld(box, 1) && IsHeld(box, _grid.Width)))
                    {
                        _frozen[box] = false;
                        released = true;
                    }
                }
            }
        }

        private bool IsHeld(int box, int offset)
        {
            int before = box - offset, after = box + offset;
            return IsFixed(before) || IsFixed(after)
                || (_grid.Level.IsDead(before) && _grid.Level.IsDead(after));
        }

        private bool IsFixed(int square) => _frozen[square] || _grid.Has(square, Square.Wall);
    }
}
