using System;

namespace Sokoban.Core
{
    public struct RuleState
    {
        public byte Keys;
        public int Moves;
    }

    /// <summary>
    /// Takes the place of Core's own file in tests/custom_games.py. It holds many rules, chosen by an
    /// environment variable, so that one build can test them all.
    /// </summary>
    public sealed class GridManager : Position
    {
        private static readonly string Rule = Environment.GetEnvironmentVariable("SOKOBAN_TEST_RULE");

        private int _strayCount;

        public bool IsLevelComplete() => BoxesOffGoals == 0;

        protected override void Apply(Direction direction)
        {
            int step = Level.Offset(direction);
            int from = Player, next = Player + step;
            if (Rule == "counter" && State.Moves == 9)
            {
                return;
            }
            if (Rule == "keys" && Has(next, Square.Door) && State.Keys > 0)
            {
                Remove(next, Square.Door);
                State.Keys--;
            }
            if (Rule == "two" && Has(next, Square.Box) && Has(next + step, Square.Box) && IsFree(next + 2 * step))
            {
                MoveBox(next + step, next + 2 * step);
            }
            if (Has(next, Square.Box) && IsFree(next + step))
            {
                MoveBox(next, next + step);
                if (Has(next + step, Square.Hole))
                {
                    Remove(next + step, Square.Hole | Square.Box);
                }
            }
            if (IsFree(next))
            {
                MovePlayer(next);
                AfterStep(from, step);
            }
        }

        private void AfterStep(int from, int step)
        {
            switch (Rule)
            {
                case "counter":
                    State.Moves++;
                    break;
                case "stray":
                    _strayCount++;
                    break;
                case "pull" when Has(from - step, Square.Box):
                    MoveBox(from - step, from);
                    break;
                case "keys" when Has(Player, Square.Key):
                    Remove(Player, Square.Key);
                    State.Keys++;
                    break;
                case "skate":
                    while (IsFree(Player + step))
                    {
                        MovePlayer(Player + step);
                    }
                    break;
                case "teleport" when Has(Player, Square.Teleport):
                    Teleport();
                    break;
                case "gravity":
                    Fall();
                    break;
            }
        }

        private void Teleport()
        {
            for (int square = 0; square < Squares.Length; square++)
            {
                if (square != Player && Has(square, Square.Teleport) && IsFree(square))
                {
                    MovePlayer(square);
                    return;
                }
            }
        }

        private void Fall()
        {
            for (int square = Squares.Length - 1; square >= 0; square--)
            {
                int box = square;
                while (Has(box, Square.Box) && IsFree(box + Width) && box + Width != Player)
                {
                    MoveBox(box, box + Width);
                    box += Width;
                }
            }
        }

        private bool IsFree(int square) => !Has(square, Square.Wall | Square.Box | Square.Door);
    }
}
