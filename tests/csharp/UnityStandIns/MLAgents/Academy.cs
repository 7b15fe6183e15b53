using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Headless.Protocol;
using Unity.MLAgents.SideChannels;
using UnityEngine;

namespace Unity.MLAgents
{
    /// <summary>Steps agents in ML-Agents' order, and talks to a trainer as the console player does.</summary>
    public class Academy : IDisposable
    {
        private const int Goodbye = 400;

        private static Academy _instance;

        private Trainer _trainer;
        private bool _hadFirstReset;
        private bool _described;
        private bool _trainerHasGone;

        private Academy()
        {
            if (Port == null)
            {
                return;
            }
            var trainer = new Trainer(Port.Value);
            TrainerInput greeting = trainer.Greet("4.1.0");
            TrainerInput reset = greeting.Command == Command.Quit ? greeting : trainer.AwaitFirstReset();
            if (reset.Command != Command.Quit) // otherwise ML-Agents carries on without a trainer
            {
                Deliver(reset);
                (_trainer, UnityEngine.Random.Seed, NumAreas) = (trainer, greeting.Seed, greeting.Areas);
            }
        }

        public event Action<int> AgentPreStep;

        public static Academy Instance => _instance ??= new Academy();

        public static bool IsInitialized => _instance != null;

        public bool IsCommunicatorOn => _trainer != null;

        public bool AutomaticSteppingEnabled { get; set; } = true;

        public int NumAreas { get; }

        public int TotalStepCount { get; private set; }

        public EnvironmentParameters EnvironmentParameters { get; } = new();

        public StatsRecorder StatsRecorder { get; } = new();

        internal static int? Port { get; set; }

        internal List<Agent> Agents { get; } = new();

        internal List<Entry> Queued { get; } = new();

        public void EnvironmentStep()
        {
            if (!_hadFirstReset)
            {
                ResetAgents();
            }
            AgentPreStep?.Invoke(TotalStepCount++);
            Agents.ForEach(agent => agent.SendState());
            Agents.ForEach(agent => agent.DecideLocally());
            if (Queued.Count > 0 && !_trainerHasGone)
            {
                Exchange();
            }
            Agents.ForEach(agent => agent.Act());
        }

        public void Dispose()
        {
            if (IsCommunicatorOn && !_trainerHasGone)
            {
                using var client = new GrpcClient(Port.Value, "communicator_objects.UnityToExternalProto/Exchange");
                client.Call(new ProtoWriter().Message(1, new ProtoWriter().Number(1, Goodbye)).Written);
            }
            _trainer?.Dispose();
            (_trainer, _instance) = (null, null);
            SideChannelManager.Channels.Clear();
        }

        // Requests for an action stay set, which is where the spurious action comes from.
        private void ResetAgents()
        {
            Agents.ForEach(agent => agent.OnEpisodeBegin());
            _hadFirstReset = true;
        }

        private void Exchange()
        {
            Agent[] asking = Queued.Where(entry => !entry.Done).Select(entry => entry.Agent).ToArray();
            Queued.ForEach(Send);
            Queued.Clear();
            SideChannelManager.Outgoing.ForEach(_trainer.AddRecord);
            SideChannelManager.Outgoing.Clear();

            TrainerInput input = _trainer.Exchange();
            Deliver(input);
            if (input.Command == Command.Quit)
            {
                _trainerHasGone = true;
                UnityEditor.EditorApplication.isPlaying = false;
                Application.Quit(0);
            }
            else if (input.Command == Command.Reset)
            {
                ResetAgents();
            }
            else
            {
                foreach ((Agent agent, int action) in asking.Zip(input.Actions))
                {
                    agent.Decision = action;
                }
            }
        }

        private void Send(Entry entry)
        {
            Agent agent = entry.Agent;
            if (!_described)
            {
                _trainer.Describe(agent.BehaviorName, agent.Shape, agent.Actions);
                _described = true;
            }
            byte[] observation = entry.Observation.Select(value => (byte)value).ToArray();
            if (entry.Done)
            {
                _trainer.AddTerminal(agent.Id, observation, entry.Reward, entry.Interrupted);
                return;
            }
            int forbidden = entry.Forbidden?.Select((one, action) => one ? 1 << action : 0).Sum() ?? 0;
            _trainer.AddDecision(agent.Id, observation, entry.Reward, ~forbidden);
        }

        private static void Configure(byte[] setting)
        {
            const int TimeScale = 2, CaptureRate = 4;
            switch (BitConverter.ToInt32(setting))
            {
                case TimeScale: Time.timeScale = Math.Max(BitConverter.ToSingle(setting, 4), 1); break;
                case CaptureRate: Time.captureFramerate = BitConverter.ToInt32(setting, 4); break;
            }
        }

        private void Deliver(TrainerInput input)
        {
            foreach (SideRecord record in input.Records)
            {
                if (record.Channel == Sokoban.Headless.Protocol.EnvironmentParameters.ChannelId)
                {
                    EnvironmentParameters.Values.Receive(record.Payload);
                }
                if (record.Channel == SideRecord.EngineChannel)
                {
                    Configure(record.Payload);
                }
                SideChannelManager.Channels.GetValueOrDefault(record.Channel)?.Receive(record.Payload);
            }
        }
    }

    public sealed class EnvironmentParameters
    {
        internal Sokoban.Headless.Protocol.EnvironmentParameters Values { get; } = new();

        public IList<string> Keys() => Values.Keys();

        public float GetWithDefault(string key, float defaultValue) => Values.GetWithDefault(key, defaultValue);
    }

    public enum StatAggregationMethod { Average }

    public sealed class StatsRecorder
    {
        public void Add(
            string key, float value, StatAggregationMethod aggregationMethod = StatAggregationMethod.Average) =>
            SideChannelManager.Outgoing.Add(SideRecord.Statistic(key, value));
    }
}
