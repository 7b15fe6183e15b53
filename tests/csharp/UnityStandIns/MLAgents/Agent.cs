using System;
using System.Linq;
using Unity.InferenceEngine;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Unity.MLAgents
{
    /// <summary>What an agent tells its policy: a request for a decision, or an episode's end.</summary>
    internal sealed class Entry
    {
        public Agent Agent;
        public float[] Observation;
        public bool[] Forbidden;
        public float Reward;
        public bool Done;
        public bool Interrupted;
    }

    /// <summary>Follows the order of calls of ML-Agents' Agent, for one sensor and one discrete branch.</summary>
    public class Agent : MonoBehaviour
    {
        public int MaxStep;

        private static int _nextId;
        private BehaviorParameters _behavior;
        private ISensor _visual;
        private float _reward, _episodeReward;
        private bool _wantsDecision;
        private bool _wantsAction;
        private bool _reportedDone;
        private Entry _undecided;
        private Entry _ended;
        private float[] _memory;

        internal int Id { get; private set; }

        internal int Actions { get; private set; }

        /// <summary>Null until the sensors are made.</summary>
        internal int[] Shape { get; private set; }

        internal string BehaviorName => _behavior.BehaviorName;

        /// <summary>Zero until a policy answers, which after a RESET it does not.</summary>
        internal int Decision { get; set; }

        private bool IsRemote => _behavior.BehaviorType == BehaviorType.Default && Academy.Instance.IsCommunicatorOn;

        private bool UsesModel =>
            _behavior.Model != null && _behavior.BehaviorType != BehaviorType.HeuristicOnly && !IsRemote;

        public void AddReward(float increment) =>
            (_reward, _episodeReward) = (_reward + increment, _episodeReward + increment);

        public float GetCumulativeReward() => _episodeReward;

        public void RequestDecision() => _wantsDecision = _wantsAction = true;

        public void EndEpisode() => End(false);

        public void EpisodeInterrupted() => End(true);

        public virtual void Initialize() { }

        public virtual void OnEpisodeBegin() { }

        public virtual void CollectObservations(VectorSensor sensor) { }

        public virtual void WriteDiscreteActionMask(IDiscreteActionMask actionMask) { }

        public virtual void OnActionReceived(ActionBuffers actions) { }

        public virtual void Heuristic(in ActionBuffers actionsOut) { }

        protected virtual void OnEnable()
        {
            _behavior = GetComponent<BehaviorParameters>();
            (Id, _reportedDone, _memory) = (_nextId++, false, null);
            Actions = _behavior.BrainParameters.ActionSpec.BranchSizes.Single();
            if (_behavior.BehaviorType == BehaviorType.InferenceOnly && _behavior.Model == null)
            {
                throw new InvalidOperationException("InferenceOnly needs a model.");
            }
            Academy.Instance.Agents.Add(this);
            if (UsesModel && ModelLoader.Load(_behavior.Model).ApiVersion is not (2 or 3))
            {
                throw new InvalidOperationException("The model's version is not supported.");
            }
            Initialize();
            _visual =
                gameObject.GetComponents<SensorComponent>().SelectMany(one => one.CreateSensors()).SingleOrDefault();
            int inputs = _behavior.BrainParameters.VectorObservationSize;
            Shape = (_visual == null) == (inputs > 0)
                ? _visual?.GetObservationSpec().Shape.Values ?? new[] { inputs }
                : throw new NotSupportedException("An agent here has exactly one sensor.");
            if (Academy.Instance.TotalStepCount != 0)
            {
                OnEpisodeBegin();
            }
        }

        protected virtual void OnDisable()
        {
            if (_behavior is null)
            {
                throw new NullReferenceException("ML-Agents frees the sensors of an agent that it never started.");
            }
            if (Academy.IsInitialized)
            {
                Academy.Instance.Agents.Remove(this);
                ReportDone(false);
            }
        }

        internal void SendState()
        {
            if (_wantsDecision)
            {
                var entry = Observe();
                var mask = new ActionMask(Actions);
                WriteDiscreteActionMask(mask);
                entry.Forbidden = mask.Checked();
                (_wantsDecision, _reportedDone, Decision) = (false, false, 0);
                _undecided = IsRemote ? null : entry;
                Queue(entry);
            }
        }

        internal void DecideLocally()
        {
            // ML-Agents runs the model on an episode's end too. It clears the memory before that batch, and
            // keeps what the batch's last row leaves. So only a decision in the same step starts afresh.
            Entry last = _undecided ?? (_memory == null ? null : _ended);
            if (last != null && UsesModel)
            {
                (Decision, _memory) = ModelLoader.Runtime.Choose(
                    _behavior.Model.File, last.Observation, Shape, last.Forbidden ?? new bool[Actions],
                    _ended == null ? _memory : null, _behavior.DeterministicInference);
            }
            else if (_undecided != null)
            {
                var buffers = new ActionBuffers(0);
                Heuristic(buffers);
                Decision = buffers.DiscreteActions[0];
            }
            (_undecided, _ended) = (null, null);
        }

        internal void Act()
        {
            if (_wantsAction)
            {
                _wantsAction = false;
                OnActionReceived(new ActionBuffers(Decision));
            }
        }

        private void End(bool interrupted)
        {
            ReportDone(interrupted);
            OnEpisodeBegin();
        }

        private void ReportDone(bool interrupted)
        {
            if (!_reportedDone)
            {
                var entry = Observe();
                (entry.Done, entry.Interrupted) = (true, interrupted);
                (_reportedDone, _wantsAction, _wantsDecision, _episodeReward) = (true, false, false, 0);
                _ended = entry;
                Queue(entry);
            }
        }

        private void Queue(Entry entry)
        {
            if (IsRemote)
            {
                Academy.Instance.Queued.Add(entry);
            }
        }

        private Entry Observe()
        {
            var vector = new VectorSensor();
            CollectObservations(Shape?.Length == 1 ? vector : null);
            float[] values = vector.Values.ToArray();
            int written = values.Length;
            if (_visual != null)
            {
                var writer = new ObservationWriter(Shape);
                (written, values) = (_visual.Write(writer), writer.Values);
            }
            if (Shape != null && written != Shape.Aggregate((product, side) => product * side))
            {
                // ML-Agents pads or cuts with a warning; here it should fail a test.
                Debug.LogError($"{written} observations were made for the shape {string.Join("x", Shape)}.");
            }
            var entry = new Entry { Agent = this, Observation = values, Reward = _reward };
            _reward = 0;
            return entry;
        }

        private sealed class ActionMask : IDiscreteActionMask
        {
            private readonly int _actions;
            private bool[] _forbidden;

            public ActionMask(int actions) => _actions = actions;

            public void SetActionEnabled(int branch, int actionIndex, bool isEnabled) =>
                (_forbidden ??= new bool[_actions])[actionIndex] = !isEnabled;

            public bool[] Checked() => _forbidden != null && Array.TrueForAll(_forbidden, one => one)
                ? throw new InvalidOperationException("Every action is masked.")
                : _forbidden;
        }
    }
}

namespace Unity.MLAgents.Actuators
{
    public interface IDiscreteActionMask
    {
        void SetActionEnabled(int branch, int actionIndex, bool isEnabled);
    }

    public readonly struct ActionSegment<T> where T : struct
    {
        private readonly T[] _values;

        internal ActionSegment(T[] values) => _values = values;

        public T this[int index]
        {
            get => _values[index];
            set => _values[index] = value;
        }
    }

    public readonly struct ActionBuffers
    {
        internal ActionBuffers(int action) => DiscreteActions = new ActionSegment<int>(new[] { action });

        public ActionSegment<int> DiscreteActions { get; }
    }

    [Serializable]
    public struct ActionSpec
    {
        public int[] BranchSizes;

        public static ActionSpec MakeDiscrete(params int[] branchSizes) => new() { BranchSizes = branchSizes };
    }
}

namespace Unity.MLAgents.Policies
{
    public enum BehaviorType { Default, HeuristicOnly, InferenceOnly }

    [Serializable]
    public class BrainParameters
    {
        public int VectorObservationSize = 1;

        [SerializeField] private ActionSpec m_ActionSpec;

        public ActionSpec ActionSpec { get => m_ActionSpec; set => m_ActionSpec = value; }
    }

    /// <summary>Its fields have the names that they have in a prefab.</summary>
    public class BehaviorParameters : MonoBehaviour
    {
        [SerializeField] internal BrainParameters m_BrainParameters = new();
        [SerializeField] private string m_BehaviorName = "My Behavior";
        [SerializeField] private BehaviorType m_BehaviorType;
        [SerializeField] private ModelAsset m_Model;
        [SerializeField] private bool m_DeterministicInference;

        public BrainParameters BrainParameters => m_BrainParameters;

        public string BehaviorName { get => m_BehaviorName; set => m_BehaviorName = value; }

        public BehaviorType BehaviorType { get => m_BehaviorType; set => m_BehaviorType = value; }

        public ModelAsset Model { get => m_Model; set => m_Model = value; }

        public bool DeterministicInference { get => m_DeterministicInference; set => m_DeterministicInference = value; }
    }
}
