using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Sokoban.Core;
using Unity.InferenceEngine;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>Who plays which levels when there is no trainer. A choice that fails says why.</summary>
    public sealed class Chooser
    {
        private const double ModelSecondsPerMove = 0.25;

        private readonly Playback _playback;
        private readonly ModelAsset[] _models = ListedModel.Assets();
        private readonly string[] _sets = ProjectFiles.LevelSets();

        // Player 0 is the person at the keyboard, and the models follow.
        private int _player;
        private int _set;
        private List<Level> _levels;

        public Chooser(Playback playback, string firstModel, string firstLevels)
        {
            _set = Array.IndexOf(_sets, FirstSet(firstLevels));
            _playback = playback;
            _playback.SecondsPerMove = ModelSecondsPerMove;
            _player = Array.FindIndex(_models, model => model.name == firstModel) + 1;
            Begin(null);
        }

        public string Player => _player == 0 ? HandSession.Name : _models[_player - 1].name;
        public string Levels => ProjectFiles.NameOf(_sets[_set]);

        /// <summary>Moves along the list of players, staying on the level where that is possible.</summary>
        public void ChangePlayer(int by)
        {
            _player = Wrapped(_player + by, _models.Length + 1);
            Begin(_playback.Picture?.Level);
        }

        public void ChangeLevels(int by)
        {
            (_set, _levels) = (Wrapped(_set + by, _sets.Length), null);
            Begin(null);
        }

        /// <summary>The path of the set of this name, or else of the first that is listed.</summary>
        internal static string FirstSet(string name) =>
            ProjectFiles.LevelSets().OrderBy(set => ProjectFiles.NameOf(set) != name).FirstOrDefault()
            ?? throw new SokobanException("Assets/StreamingAssets/Levels is empty. Put a level file there.");

        private static int Wrapped(int index, int count) => (index + count) % count;

        private static bool HasWorkToDo(Level level)
        {
            var grid = new GridManager();
            grid.Load(level);
            return !grid.IsLevelComplete();
        }

        private void Begin(Level level)
        {
            _playback.Open(null);
            _playback.Message = "";
            try
            {
                _levels ??= ReadLevels();
                LocalSession session = _player == 0 ? new HandSession(_levels) : ModelOrHand();
                session.GoTo(Math.Max(session.Levels.ToList().IndexOf(level), 0));
                _playback.Open(session);
            }
            catch (Exception error) when (Launch.IsMistake(error))
            {
                Warn(error.Message);
            }
        }

        private List<Level> ReadLevels()
        {
            List<Level> levels = LevelReader.ReadPath(_sets[_set]).FindAll(HasWorkToDo);
            return levels.Count > 0 ? levels : throw new SokobanException($"Every level in {Levels} starts solved.");
        }

        private LocalSession ModelOrHand()
        {
            try
            {
                var model = new ListedModel(_models[_player - 1]);
                if (model.IsFromAnotherGame)
                {
                    Warn($"{model.Name} learned under other rules than these.");
                }
                return new ModelSession(model, LevelsThatFit(model));
            }
            catch (SokobanException error)
            {
                Warn($"{error.Message}\nYou can play by hand meanwhile.");
                return new HandSession(_levels);
            }
        }

        private List<Level> LevelsThatFit(ListedModel model)
        {
            List<Level> fitting = _levels.FindAll(level => model.View.Fits(level.Height, level.Width));
            string limit = $"{model.Name} sees boards of up to {model.View.Height}x{model.View.Width}";
            if (fitting.Count == 0)
            {
                throw new SokobanException($"{limit}, and every level in {Levels} is larger. Choose other levels.");
            }
            if (fitting.Count < _levels.Count)
            {
                Warn($"{limit}, so it plays {fitting.Count} of these {_levels.Count} levels.");
            }
            return fitting;
        }

        private void Warn(string message)
        {
            Debug.LogWarning(message);
            // The overlay is narrow, and the folder is the same for every file.
            _playback.Message = message.Replace(Path.GetDirectoryName(_sets[_set]) + Path.DirectorySeparatorChar, "");
        }
    }
}
