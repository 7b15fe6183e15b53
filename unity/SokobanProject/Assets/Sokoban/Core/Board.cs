using System;
using System.Collections.Generic;

namespace Sokoban.Core
{
    /// <summary>Solved and Deadlocked terminate an episode; OutOfSteps only interrupts it.</summary>
    public enum Ending : byte
    {
        Running,
        Solved,
        Deadlocked,
        OutOfSteps,
    }

    /// <summary>One agent's run of episodes: their levels, rewards, masks and endings.</summary>
    public sealed class Board
    {
        private const int AllMoves = 0b1111;

        private readonly Game _game;
        private readonly Deadlocks _deadlocks;
        private readonly double[] _terms = new double[Rules.WeightKeys.Length];
        private double _paid;
        private bool _isDeadlocked;

        internal Board(Game game, int index)
        {
            _game = game;
            _deadlocks = new Deadlocks(Grid, game.Proofs);
            Index = index;
        }

        public int Index { get; }
        public GridManager Grid { get; } = new();

        /// <summary>The level of later episodes, or -1 to draw each at random.</summary>
        public int Pin { get; set; } = -1;

        /// <summary>The rules as they stood when this episode began.</summary>
        public Rules Rules { get; private set; }
        public int LevelIndex { get; private set; }
        public int Steps { get; private set; }
        public int Pushes { get; private set; }
        public int BlockedMoves { get; private set; }
        public Ending Ending { get; private set; }

        /// <summary>Whether the level is known to be lost. False proves nothing.</summary>
        public bool IsDeadlocked => WatchesDeadlocks ? _isDeadlocked : _deadlocks.AnyBoxIsDeadlocked();

        /// <summary>This episode's reward so far.</summary>
        public double Reward { get; private set; }

        /// <summary>This episode's reward so far from each <see cref="Term"/>.</summary>
        public ReadOnlySpan<double> Terms => _terms;

        /// <summary>What the last action did. To stay counts as a walk.</summary>
        public Move LastMove { get; private set; }

        internal SplitMix64 Random { get; set; }

        // In a custom game each deadlock costs a search, so moves are watched only if a rule needs it.
        private bool WatchesDeadlocks => Fingerprint.IsClassic
            || Rules.EndOnDeadlock || Rules.Mask == Mask.Deadlock || Rules.Weights[(int)Term.Deadlock] != 0;

        /// <summary>Reads the rules, then takes the next level.</summary>
        public void BeginEpisode()
        {
            Rules = _game.CurrentRules();
            IReadOnlyList<Level> levels = _game.Tiers[Rules.Tier];
            SplitMix64 random = _game.IsLoading ? new SplitMix64(0) : Random;
            LevelIndex = Pin >= 0 ? Pin : random.Below(levels.Count);
            Level level = levels[LevelIndex];
            int orientation = Rules.Symmetry ? random.Below(Level.Orientations) : 0;
            if (!_game.View.Fits(level.Width, level.Height))
            {
                orientation &= ~Level.SwapsAxes;
            }
            if (orientation != 0 && !Fingerprint.IsClassic && !_game.Proofs.KeepsSolution(level, orientation))
            {
                orientation = 0;
            }
            Start(level.Oriented(orientation));
        }

        /// <summary>Starts this episode again. To undo, restart and replay all but the last action.</summary>
        public void Restart() => Start(Grid.Level);

        /// <summary>Takes an action and returns its reward. Check <see cref="Ending"/> next.</summary>
        public double Step(int action)
        {
            if (action < 0 || action >= _game.View.Actions)
            {
                throw new SokobanException($"There is no action {action} in a {_game.View}.");
            }
            _paid = 0;
            Steps++;
            Move move = Move.Walk;
            bool valid = action == View.StayAction || Grid.TryMove((Direction)action, out move);
            LastMove = move;
            BlockedMoves += valid ? 0 : 1;
            Pay(valid ? Term.Step : Term.Blocked);
            if (move == Move.Push)
            {
                Pushes++;
                Pay(Term.Push);
            }
            if (Grid.IsLevelComplete())
            {
                Pay(Term.Solved);
            }
            if (move == Move.Push)
            {
                PayForProgress();
            }
            Pay(Term.Time);
            if (move == Move.Push && WatchesDeadlocks && !_isDeadlocked && _deadlocks.LastMoveDeadlocked())
            {
                _isDeadlocked = true;
                Pay(Term.Deadlock, Rules.ScaleDeadlock ? (double)Grid.BoxesOffGoals / Grid.Boxes : 1);
            }
            Reward += _paid;
            CheckEnding();
            return _paid;
        }

        /// <summary>The observation. Copy it before observing another board of this game.</summary>
        public ReadOnlySpan<byte> Observe()
        {
            _game.View.Observe(Grid, _game.Observation);
            return _game.Observation;
        }

        /// <summary>Bit n is set when action n is allowed. At least one move always is.</summary>
        public int AllowedActions()
        {
            int unblocked = 0, safe = 0;
            for (int action = 0; action < View.StayAction && Rules.Mask != Mask.None; action++)
            {
                Move move = Fingerprint.IsClassic
                    ? ClassicPreview((Direction)action)
                    : Grid.Preview((Direction)action);
                if (move != Move.Blocked)
                {
                    bool entersDeadlock = move == Move.Push && Rules.Mask == Mask.Deadlock
                        && !_isDeadlocked && _deadlocks.PushDeadlocks((Direction)action);
                    unblocked |= 1 << action;
                    safe |= entersDeadlock ? 0 : 1 << action;
                }
            }
            int moves = safe != 0 ? safe : unblocked != 0 ? unblocked : AllMoves;
            return _game.View.Stay ? moves | (1 << View.StayAction) : moves;
        }

        /// <summary>A shortcut for masks, several times as fast as making the move and undoing it.</summary>
        private Move ClassicPreview(Direction direction)
        {
            int step = Grid.Level.Offset(direction);
            int next = Grid.Player + step;
            if (Grid.Has(next, Square.Box))
            {
                return Grid.Has(next + step, Square.Wall | Square.Box) ? Move.Blocked : Move.Push;
            }
            return Grid.Has(next, Square.Wall) ? Move.Blocked : Move.Walk;
        }

        private void Start(Level level)
        {
            Grid.Load(level);
            (Steps, Pushes, BlockedMoves, Reward, Ending) = (0, 0, 0, 0, Ending.Running);
            Array.Clear(_terms, 0, _terms.Length);
            _deadlocks.BeginEpisode();
            _isDeadlocked = WatchesDeadlocks && _deadlocks.AnyBoxIsDeadlocked();
        }

        private void Pay(Term term, double times = 1)
        {
            double amount = Rules.Weights[(int)term] * times;
            _terms[(int)term] += amount;
            _paid += amount;
        }

        private void PayForProgress()
        {
            foreach (BoxMove box in Grid.BoxMoves)
            {
                if (box.To != BoxMove.Nowhere && Grid.Has(box.To, Square.Goal))
                {
                    Pay(Term.BoxOnGoal);
                }
                if (box.From != BoxMove.Nowhere && Grid.Has(box.From, Square.Goal))
                {
                    Pay(Term.BoxOffGoal);
                }
                if (Rules.Weights[(int)Term.Distance] != 0) // else the distances are never worked out
                {
                    Pay(Term.Distance, GoalDistance(box.From) - GoalDistance(box.To));
                }
            }
        }

        private int GoalDistance(int square) => square == BoxMove.Nowhere ? 0 : Grid.Level.GoalDistance(square);

        private void CheckEnding()
        {
            Ending = Grid.IsLevelComplete() ? Ending.Solved
                : _isDeadlocked && Rules.EndOnDeadlock ? Ending.Deadlocked
                : Steps >= Rules.MaxSteps ? Ending.OutOfSteps
                : Ending.Running;
            if (Ending != Ending.Running)
            {
                _game.OnEpisodeEnded(this);
            }
        }
    }
}
