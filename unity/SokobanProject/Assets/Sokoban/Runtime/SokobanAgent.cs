using System;
using Sokoban.Core;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;

namespace Sokoban.Runtime
{
    /// <summary>Lets ML-Agents play one board. Every rule, the step limit included, is the board's.</summary>
    public sealed class SokobanAgent : Agent
    {
        private Board _board;
        private View _view;
        private SensorKind _sensor;
        private TrainingArea _area;
        private bool _joined;
        private bool _unobserved;

        /// <summary>What <see cref="Heuristic"/> answers with when a person plays.</summary>
        public int HandAction { get; set; }

        /// <summary>False if ML-Agents refused the agent's model, which it reports only in the log.</summary>
        public bool IsReady { get; private set; }

        /// <summary>The action that a training area's model has chosen, until the area plays it.</summary>
        internal int? Waiting { get; private set; }

        /// <summary>The view if it is sent as a grid, and null if it is sent as a vector.</summary>
        internal View GridView => _sensor == SensorKind.Grid ? _view : null;

        /// <summary>Call this before the agent is first enabled.</summary>
        public void Play(Board board, View view) => (_board, _view) = (board, view);

        public override void Initialize() => IsReady = true;

        public override void OnEpisodeBegin()
        {
            (_unobserved, Waiting) = (true, null);
            try
            {
                _board.BeginEpisode();
            }
            catch (Exception error) when (_area != null) // in the other scene, SceneBootstrap catches it
            {
                _area.Stop(error);
            }
        }

        public override void CollectObservations(VectorSensor sensor)
        {
            // An agent whose model was refused has no sensor, but is still asked when it is disabled.
            if (!IsReady)
            {
                return;
            }
            _unobserved = false;
            if (_sensor == SensorKind.Grid)
            {
                return; // the PlanesSensorComponent observes instead
            }
            ReadOnlySpan<byte> planes = Observe();
            for (int input = 0; input < planes.Length; input++)
            {
                sensor.AddObservation((float)planes[input]);
            }
        }

        public override void WriteDiscreteActionMask(IDiscreteActionMask actionMask)
        {
            try
            {
                int allowed = _board.AllowedActions();
                for (int action = 0; action < _view.Actions; action++)
                {
                    actionMask.SetActionEnabled(0, action, ((allowed >> action) & 1) != 0);
                }
            }
            catch (Exception error) when (_area != null)
            {
                _area.Stop(error);
            }
        }

        public override void OnActionReceived(ActionBuffers actions)
        {
            // After a reset from Python, ML-Agents delivers an action 0 that nobody chose.
            if (_unobserved)
            {
                return;
            }
            if (_area != null && _area.ByModel)
            {
                Waiting = actions.DiscreteActions[0];
            }
            else
            {
                Act(actions.DiscreteActions[0]);
            }
        }

        public override void Heuristic(in ActionBuffers actionsOut)
        {
            ActionSegment<int> actions = actionsOut.DiscreteActions;
            actions[0] = HandAction;
        }

        internal void Act(int action)
        {
            Waiting = null;
            try
            {
                AddReward((float)_board.Step(action));
            }
            catch (Exception error) when (_area != null)
            {
                _area.Stop(error);
            }
            if (_board.Ending == Ending.OutOfSteps)
            {
                EpisodeInterrupted();
            }
            else if (_board.Ending != Ending.Running)
            {
                EndEpisode();
            }
        }

        /// <summary>Writes the shapes into the Behavior Parameters, which are read when the agent is enabled.</summary>
        internal void Declare(View view, SensorKind sensor)
        {
            (_view, _sensor) = (view, sensor);
            BrainParameters brain = GetComponent<BehaviorParameters>().BrainParameters;
            brain.VectorObservationSize = sensor == SensorKind.Vector ? view.Inputs : 0;
            brain.ActionSpec = ActionSpec.MakeDiscrete(view.Actions);
        }

        internal ReadOnlySpan<byte> Observe() => _board.Observe();

        // The area is asked from here, since Unity may enable the agent before it wakes the area.
        protected override void OnEnable()
        {
            _joined = !TryGetComponent(out _area) || _area.TryBegin();
            if (_joined)
            {
                base.OnEnable();
            }
        }

        protected override void OnDisable()
        {
            if (_area is not null)
            {
                _area.End();
            }
            if (_joined)
            {
                base.OnDisable();
            }
        }
    }
}
