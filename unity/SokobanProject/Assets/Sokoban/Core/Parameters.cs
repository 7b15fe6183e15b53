using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Sokoban.Core
{
    /// <summary>ML-Agents' environment parameters. One that the game cannot honour is refused.</summary>
    public sealed class Parameters
    {
        /// <summary>The keys that scripts of your own read from the academy, as in { "my_key" }.</summary>
        private static readonly string[] Own = { };

        private static readonly string[] Known =
            new[] { "max_steps", "mask", "symmetry", "end_on_deadlock", "scale_deadlock", "tier" }
                .Concat(Rules.WeightKeys).Concat(Own).ToArray();

        private readonly Func<IList<string>> _keys;
        private readonly Func<string, float, float> _getWithDefault;

        public Parameters(Func<IList<string>> keys, Func<string, float, float> getWithDefault)
        {
            (_keys, _getWithDefault) = (keys, getWithDefault);
        }

        /// <summary>A copy of the rules with the parameters in place. A sampler gives a new draw each time.</summary>
        internal Rules LaidOver(Rules given, int tiers)
        {
            var rules = new Rules
            {
                MaxSteps = given.MaxSteps,
                Mask = given.Mask,
                Symmetry = given.Symmetry,
                EndOnDeadlock = given.EndOnDeadlock,
                ScaleDeadlock = given.ScaleDeadlock,
                Tier = given.Tier,
            };
            given.Weights.CopyTo(rules.Weights, 0);
            foreach (string key in _keys())
            {
                switch (key)
                {
                    case "max_steps": rules.MaxSteps = Whole(key, 1, Rules.MostSteps); break;
                    case "mask": rules.Mask = (Mask)Whole(key, 0, (int)Mask.Deadlock); break;
                    case "symmetry": rules.Symmetry = Switch(key); break;
                    case "end_on_deadlock": rules.EndOnDeadlock = Switch(key); break;
                    case "scale_deadlock": rules.ScaleDeadlock = Switch(key); break;
                    case "tier": rules.Tier = Whole(key, 0, tiers - 1, " (one tier for each set of levels)"); break;
                    case var _ when Rules.TermOf(key) is int term: rules.Weights[term] = Weight(key); break;
                    case var _ when Own.Contains(key): break;
                    default:
                        throw new SokobanException($"There is no environment parameter {key}. The game reads "
                            + $"{string.Join(", ", Known)}. "
                            + "If your own C# reads it, add it to Own in Core/Parameters.cs.");
                }
            }
            return rules;
        }

        private static SokobanException Needs(string key, string what, float value) =>
            new($"The environment parameter {key} needs {what}, not {value.ToString(CultureInfo.InvariantCulture)}.");

        private float Read(string key) => _getWithDefault(key, float.NaN);

        // ML-Agents does not say which parameters are sampled, but a sampler does not repeat itself.
        private bool IsConstant(string key, float value) => Read(key) == value && Read(key) == value;

        /// <summary>A sampler's draws are rounded down, so one from 0 to 3 gives 0, 1 and 2 evenly.</summary>
        private int Whole(string key, int least, int most, string why = "")
        {
            float value = Read(key);
            if (value == most + 1.0) // a uniform draw can be rounded up to its sampler's limit
            {
                value = Read(key);
            }
            bool inRange = value >= least && value < most + 1.0;
            return inRange && (value == (int)value || !IsConstant(key, value))
                ? (int)value
                : throw Needs(key, $"a whole number from {least} to {most}{why}", value);
        }

        /// <summary>A sampler's draws count as on from a half.</summary>
        private bool Switch(string key)
        {
            float value = Read(key);
            return value is 0 or 1 || (value is > 0 and < 1 && !IsConstant(key, value))
                ? value >= 0.5
                : throw Needs(key, "0 or 1", value);
        }

        private double Weight(string key)
        {
            float value = Read(key);
            return Math.Abs(value) <= Rules.MostWeight
                ? value
                : throw Needs(key, "a number of at most a million", value);
        }
    }
}
