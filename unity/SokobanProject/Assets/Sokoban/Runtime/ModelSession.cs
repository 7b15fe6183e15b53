using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using Sokoban.Core;
using Unity.MLAgents.Policies;

namespace Sokoban.Runtime
{
    /// <summary>A model plays. An episode that it can no longer win is cut short, and counts as lost.</summary>
    internal sealed class ModelSession : LocalSession
    {
        private readonly HashSet<string> _visited = new();
        private readonly bool _repeatsItself;

        public ModelSession(ListedModel model, IReadOnlyList<Level> levels)
            : base(model.Name, model.View, new Rules { EndOnDeadlock = true }, levels, behavior =>
            {
                behavior.GetComponent<SokobanAgent>().Declare(model.View, model.Sensor);
                behavior.DeterministicInference = !model.Sampled;
                behavior.Model = model.Asset;
                behavior.BehaviorType = BehaviorType.InferenceOnly;
            })
        {
            _repeatsItself = !model.Sampled && !model.Remembers;
            if (!Agent.IsReady)
            {
                Dispose();
                throw new SokobanException($"ML-Agents cannot run {model.Name}. The Console says why.");
            }
        }

        public override void Step()
        {
            if (Board.Steps == 0)
            {
                _visited.Clear();
            }
            _visited.Add(Position());
            base.Step();

            // A model that neither samples nor remembers would go round the same loop until the step limit.
            if (_repeatsItself && Board.Steps > 0 && _visited.Contains(Position()))
            {
                OnEpisodeEnded(Board);
                Agent.EpisodeInterrupted();
            }
        }

        private string Position()
        {
            RuleState[] state = { Board.Grid.State };
            return Convert.ToBase64String(MemoryMarshal.AsBytes(Board.Grid.Squares))
                + Convert.ToBase64String(MemoryMarshal.AsBytes(state.AsSpan()));
        }
    }
}
