using System;
using System.Linq;
using Sokoban.Core;
using Unity.InferenceEngine;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>A model in Resources/Models, with the settings that `sokoban export` put beside it.</summary>
    internal sealed class ListedModel
    {
        public const string WayOut = "Export it with: sokoban export MODEL --to-unity";

        private const string Folder = "Models";
        private const int SettingsVersion = 1;

        /// <summary>Refuses a model whose shape is not the one that its settings give.</summary>
        public ListedModel(ModelAsset asset)
        {
            Asset = asset;
            Settings settings = ReadSettings(Name);
            if (settings.planes != View.Planes)
            {
                throw new SokobanException($"{Name} sees {settings.planes} kinds of tile, but this game has "
                    + $"{View.Planes}. Train a model in this game. {WayOut}");
            }
            IsFromAnotherGame = !string.IsNullOrEmpty(settings.game)
                && settings.game != (Fingerprint.IsClassic ? "classic" : Fingerprint.Current);
            ViewKind kind = settings.view == "window" ? ViewKind.Window : ViewKind.Board;
            View = new View(kind, settings.height, settings.width, settings.stay);
            Sampled = settings.sampled;
            Sensor = settings.sensor == "grid" ? SensorKind.Grid : SensorKind.Vector;
            var shape = new ModelShape(asset, deterministic: !Sampled);
            Remembers = shape.Remembers;
            if (shape.Misfit(View, Sensor) is string misfit)
            {
                throw new SokobanException($"{misfit} {WayOut}");
            }
        }

        public ModelAsset Asset { get; }
        public string Name => Asset.name;
        public View View { get; }
        public SensorKind Sensor { get; }

        /// <summary>Whether it draws its actions; otherwise it takes the best.</summary>
        public bool Sampled { get; }
        public bool Remembers { get; }

        /// <summary>False, too, if its settings do not say which rules it learned under.</summary>
        public bool IsFromAnotherGame { get; }

        public static ModelAsset[] Assets() =>
            Resources.LoadAll<ModelAsset>(Folder).OrderBy(asset => asset.name, StringComparer.Ordinal).ToArray();

        /// <summary>Null for a model that `sokoban export` did not put here.</summary>
        public static ListedModel Find(ModelAsset asset) =>
            Assets().Contains(asset) && SettingsFile(asset.name) != null ? new ListedModel(asset) : null;

        private static TextAsset SettingsFile(string name) =>
            Resources.LoadAll<TextAsset>(Folder).FirstOrDefault(text => text.name == name);

        private static Settings ReadSettings(string name)
        {
            TextAsset file = SettingsFile(name);
            if (file == null)
            {
                throw new SokobanException($"{name} has no view settings ({name}.json). {WayOut}");
            }
            Settings settings;
            try
            {
                settings = JsonUtility.FromJson<Settings>(file.text);
            }
            catch (ArgumentException)
            {
                settings = null;
            }
            return settings?.version == SettingsVersion && settings.view is "board" or "window"
                && settings.sensor is "vector" or "grid"
                ? settings
                : throw new SokobanException($"{name}.json is damaged, or from another version. {WayOut}");
        }

        [Serializable]
        public sealed class Settings
        {
            public int version = 0;
            public string view = "";
            public string sensor = "vector";
            public int height = 0;
            public int width = 0;
            public int planes = 4;
            public string game = "";
            public bool stay = false;
            public bool sampled = false;
        }
    }
}
