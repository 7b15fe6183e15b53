using System;
using System.Linq;
using System.Text.RegularExpressions;
using Sokoban.Core;
using Unity.MLAgents;
using Unity.MLAgents.SideChannels;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>Builds the scene: for the trainer if one answers, and otherwise for a model or a person.</summary>
    [RequireComponent(typeof(LevelRenderer))]
    public sealed class SceneBootstrap : MonoBehaviour, IPreviewed
    {
        [Tooltip("The model in Resources/Models that plays first. Leave it empty to play by hand.")]
        public string firstModel = "dqn-5x5";

        [Tooltip("The file in StreamingAssets/Levels that is played first, without its extension.")]
        public string firstLevels = "5x5-unseen";

        [Header("Under mlagents-learn, in the editor (a build takes --env-args)")]
        [Tooltip("How many boards play at once. The trainer's --num-areas multiplies it.")]
        [Min(1)]
        public int trainingBoards = 16;

        [Tooltip("The levels, view, rules and rewards of every board.")]
        public GameSettings training = new();

        [Tooltip("Optional: a player's arguments, such as --boards 4. They override the fields above.")]
        public string trainerArguments = "";

        private Playback _playback;
        private BridgeChannel _channel;
        private Chooser _chooser;

        Level IPreviewed.Preview() => ProjectFiles.ReadLevels(Chooser.FirstSet(firstLevels))[0];

        void IPreviewed.Check() => OwnOptions().CreateGame(ProjectFiles.TrainingLevels);

        private void Start()
        {
            Application.runInBackground = true;
            _playback = new Playback(Launch.IsHeadless ? null : GetComponent<LevelRenderer>());
            StopOnError(Begin);
            if (!Launch.IsHeadless)
            {
                Overlay overlay = gameObject.AddComponent<Overlay>();
                (overlay.Playback, overlay.Chooser) = (_playback, _chooser);
                GridInputController keys = gameObject.AddComponent<GridInputController>();
                (keys.Playback, keys.Chooser) = (_playback, _chooser);
            }
        }

        private void Update() => StopOnError(_playback.Advance);

        private void OnDestroy()
        {
            if (_channel != null)
            {
                SideChannelManager.UnregisterSideChannel(_channel);
                _channel.Bridge.Dispose();
            }
        }

        private void Begin()
        {
            // A wrong argument should end a build before its trainer starts to rely on it.
            PlayerOptions own = Launch.StartedByTrainer ? OwnOptions() : null;
            own?.CreateGame(ProjectFiles.TrainingLevels);
            _channel = new BridgeChannel(new Bridge());
            SideChannelManager.RegisterSideChannel(_channel);

            // The academy's first use looks for a trainer, and waits for its first reset.
            Academy.Instance.AutomaticSteppingEnabled = false;
            if (Academy.Instance.IsCommunicatorOn)
            {
                var session = new TrainerSession(_channel, () => own ?? OwnOptions());
                session.GameChanged += TakePace;
                _playback.Open(session);
                TakePace();
                if (!Application.isEditor)
                {
                    QualitySettings.vSyncCount = 0; // or each frame would wait for the display
                }
            }
            else
            {
                Launch.RefuseIfUnattended();
                _chooser = new Chooser(_playback, firstModel, firstLevels);
            }
        }

        private void TakePace() => _playback.SecondsPerMove = Launch.IsHeadless ? 0 : _channel.Bridge.SecondsPerMove;

        private PlayerOptions OwnOptions()
        {
            string[] more = Regex.Matches(trainerArguments, "(\"[^\"]*\"|\\S)+")
                .Select(word => word.Value.Replace("\"", "")).ToArray();
            return Application.isEditor
                ? training.Options(trainingBoards, more)
                : new PlayerOptions { ReadMaps = ProjectFiles.ReadLevels }.Apply(Launch.Arguments);
        }

        /// <summary>Unity would log the error and go on, while the trainer waited for an answer.</summary>
        private void StopOnError(Action work)
        {
            try
            {
                work();
            }
            catch (Exception error)
            {
                Launch.Fail(error);
                if (!Launch.IsUnattended && Academy.IsInitialized && Academy.Instance.IsCommunicatorOn)
                {
                    Academy.Instance.Dispose(); // says goodbye to the trainer
                }
                _playback.Open(null);
                _playback.Message = error.Message;
            }
        }
    }
}
