using System;
using Sokoban.Core;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>Decides when a session steps, and hands its pictures to the renderer.</summary>
    public sealed class Playback
    {
        private const double SlowestMove = 2;
        private const double FastestMove = 1.0 / 64;
        private const double LongestGlide = 0.2;
        private const double HandGlide = 0.1;
        private const double HandEndingSeconds = 1;
        private const double EndingMoves = 3;

        // Flat out, a frame is drawn only this often, so drawing takes little from training.
        private const double BurstSeconds = 0.1;

        private readonly LevelRenderer _renderer;
        private double _due;
        private bool _stepOnce;

        /// <param name="renderer">Null when nothing is to be drawn.</param>
        public Playback(LevelRenderer renderer)
        {
            _renderer = renderer;
        }

        public Session Session { get; private set; }

        /// <summary>The first board as it is shown, if any is.</summary>
        public BoardPicture Picture { get; private set; }

        /// <summary>What the overlay should tell the user.</summary>
        public string Message { get; set; } = "";

        /// <summary>Zero is flat out.</summary>
        public double SecondsPerMove { get; set; }
        public bool Paused { get; private set; }

        private static double Now => Time.realtimeSinceStartupAsDouble;

        /// <summary>Ends the current session and starts this one, which may be null.</summary>
        public void Open(Session session)
        {
            Session?.Dispose();
            (Session, _due) = (session, 0);
            if (session is not TrainerSession) // whose boards are empty until its first step
            {
                ShowNewLevel();
            }
        }

        /// <summary>Call this once a frame.</summary>
        public void Advance()
        {
            bool byHand = Session is HandSession;
            if (Session == null || (!_stepOnce && ((Paused && !byHand) || Now < _due)))
            {
                return;
            }
            bool flatOut = SecondsPerMove == 0 && !_stepOnce && !byHand;
            _stepOnce = false;
            if (flatOut)
            {
                Burst();
            }
            else if (Session.HasEndings)
            {
                Session.ForgetEndings();
                ShowNewLevel();
            }
            else if (!byHand)
            {
                Session.Step();
                Show(Math.Min(SecondsPerMove, LongestGlide));
                _due = Now + SecondsPerMove * (Session.HasEndings ? EndingMoves : 1);
            }
        }

        public void TogglePause() => Paused = Session is HandSession ? Paused : !Paused;

        public void StepOnce()
        {
            if (Session is not HandSession)
            {
                (Paused, _stepOnce) = (true, true);
            }
        }

        public void Faster() => (SecondsPerMove, _due) = (SecondsPerMove > FastestMove ? SecondsPerMove / 2 : 0, 0);

        public void Slower() => SecondsPerMove = Math.Clamp(SecondsPerMove * 2, FastestMove, SlowestMove);

        public void Walk(Direction direction) => ByHand(hand => hand.Walk(direction));

        public void Undo() => ByHand(hand => hand.Undo());

        /// <summary>Starts the level this far on from the one shown; 0 restarts it.</summary>
        public void Skip(int levels)
        {
            if (Session is LocalSession local)
            {
                local.GoTo(Picture.LevelIndex + levels);
                ShowNewLevel();
            }
        }

        private void ByHand(Action<HandSession> change)
        {
            // While a solved level is still shown, keys would move the next one unseen.
            if (Session is HandSession { HasEndings: false } hand)
            {
                change(hand);
                Show(HandGlide);
                _due = Now + HandEndingSeconds;
            }
        }

        private void Burst()
        {
            double end = Now + BurstSeconds;
            do
            {
                Session.Step();
            }
            while (Now < end && SecondsPerMove == 0);
            Show(0);
        }

        private void ShowNewLevel()
        {
            Show(0);
            _due = Now + SecondsPerMove;
        }

        private void Show(double glideSeconds)
        {
            if (_renderer != null)
            {
                BoardPicture[] pictures = Session?.Pictures() ?? Array.Empty<BoardPicture>();
                Picture = pictures.Length > 0 ? pictures[0] : null;
                _renderer.Show(pictures, glideSeconds);
            }
        }
    }
}
