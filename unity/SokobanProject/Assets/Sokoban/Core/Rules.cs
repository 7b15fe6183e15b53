using System;

namespace Sokoban.Core
{
    /// <summary>The parts of a reward, in the order that they are added.</summary>
    public enum Term
    {
        Step,
        Blocked,
        Push,
        Solved,
        BoxOnGoal,
        BoxOffGoal,
        Distance,
        Time,
        Deadlock,
    }

    /// <summary>Which actions an agent is told not to take.</summary>
    public enum Mask
    {
        None,
        Blocked,
        Deadlock,
    }

    /// <summary>The settings that may change between episodes; docs/reference/game.md explains each.</summary>
    public sealed class Rules
    {
        /// <summary>The largest whole number that an ML-Agents parameter holds exactly.</summary>
        public const int MostSteps = 1 << 24;

        /// <summary>The largest weight of a term, either way.</summary>
        public const int MostWeight = 1_000_000;

        /// <summary>The parameter that sets the weight of each term.</summary>
        internal static readonly string[] WeightKeys =
        {
            "reward_step", "reward_blocked", "reward_push", "reward_solved", "reward_box_on_goal",
            "reward_box_off_goal", "reward_distance", "reward_time", "reward_deadlock",
        };

        public int MaxSteps { get; set; } = 200;
        public Mask Mask { get; set; }
        public bool Symmetry { get; set; }
        public bool EndOnDeadlock { get; set; }
        public bool ScaleDeadlock { get; set; }

        /// <summary>Which of the game's lists of levels episodes come from.</summary>
        public int Tier { get; set; }

        /// <summary>The weight of each <see cref="Term"/>.</summary>
        public double[] Weights { get; } = { -0.01, -0.1, 0.1, 10, 0, 0, 0, 0, 0 };

        /// <summary>The term that a parameter weighs, or null.</summary>
        internal static int? TermOf(string key) => Array.IndexOf(WeightKeys, key) is int term and >= 0 ? term : null;

        internal static void CheckTier(int tier, int tiers)
        {
            if (tier < 0 || tier >= tiers)
            {
                throw new SokobanException($"There is no tier {tier}. Each set of levels, or --maps, is one tier, "
                    + $"counted from 0, so the last here is {tiers - 1}.");
            }
        }
    }
}
