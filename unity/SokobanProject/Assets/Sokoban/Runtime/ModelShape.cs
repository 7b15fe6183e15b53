using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using Unity.InferenceEngine;

namespace Sokoban.Runtime
{
    /// <summary>What a model takes and gives. ML-Agents compares that with the agent only in the Inspector.</summary>
    internal sealed class ModelShape
    {
        private readonly string _name;
        private readonly int[] _observation;
        private readonly int _actions;

        /// <summary>Refuses a model that could not play Sokoban with any settings.</summary>
        public ModelShape(ModelAsset asset, bool deterministic)
        {
            Model model = ModelLoader.Load(asset);
            (_name, _observation) = (asset.name, RowOf(model, "obs_0"));
            int[] masks = RowOf(model, "action_masks");
            var outputs = new List<string>
            {
                "version_number", deterministic ? "deterministic_discrete_actions" : "discrete_actions",
            };
            int[] memory = RowOf(model, "recurrent_in");
            Remembers = model.inputs.Any(one => one.name == "recurrent_in");
            if (Remembers)
            {
                outputs.AddRange(new[] { "memory_size", "recurrent_out" });
            }
            bool seesPlanes = _observation.Length == 1 ? _observation[0] % View.Planes == 0
                : _observation.Length == 3 && _observation[0] == View.Planes;
            if (!seesPlanes || RowOf(model, "obs_1").Length > 0 || masks.Length != 1 || masks[0] is not (4 or 5)
                || (Remembers && (memory.Length != 2 || memory[0] != 1))
                || outputs.Except(model.outputs.Select(one => one.name)).Any())
            {
                throw new SokobanException($"{_name} lacks the inputs or outputs of a Sokoban model with "
                    + $"{View.Planes} planes. {ListedModel.WayOut}");
            }
            _actions = masks[0];
        }

        /// <summary>Whether it carries a memory from one move to the next.</summary>
        public bool Remembers { get; }

        /// <summary>Refuses a model that does not fit a training area, and says which fields to change.</summary>
        public static void Check(ModelAsset asset, bool deterministic, View view, SensorKind sensor)
        {
            // A board and a window can have one shape, and only an export's settings tell them apart.
            View own = ListedModel.Find(asset)?.View;
            var shape = new ModelShape(asset, deterministic);
            string misfit = shape.Misfit(view, sensor) ?? (own == null || own.ToString() == view.ToString()
                ? null
                : $"{asset.name} learned with a {own}, but this is a {view}.");
            if (misfit != null)
            {
                SensorKind kind = shape._observation.Length == 1 ? SensorKind.Vector : SensorKind.Grid;
                string size = own == null ? shape.Size() : $"View to {own.Kind}, {Sides(own.Height, own.Width)}";
                string stay = shape._actions > View.StayAction ? "on" : "off";
                throw new SokobanException($"{misfit} Set {size}, Sensor to {kind} and Stay {stay}.");
            }
        }

        /// <summary>Says how the model differs from what a game gives it. Null if it fits.</summary>
        public string Misfit(View view, SensorKind sensor) =>
            _observation.SequenceEqual(view.Shape(sensor)) && _actions == view.Actions
                ? null
                : $"{_name} has the wrong shape: it takes {InWords(_observation)} and has {_actions} actions, "
                    + $"but a {view} gives {InWords(view.Shape(sensor))}.";

        private static string Sides(int height, int width) => $"Height to {height}, Width to {width}";

        private string Size()
        {
            int squares = _observation[0] / View.Planes, side = (int)Math.Sqrt(squares);
            return _observation.Length == 3 ? Sides(_observation[1], _observation[2])
                : side * side == squares ? Sides(side, side)
                : $"Height and Width to cover {squares} squares";
        }

        private static string InWords(int[] shape) =>
            shape.Length == 1 ? $"{shape[0]} numbers" : $"a {string.Join("x", shape)} grid";

        /// <summary>An input's shape without the batch. It is empty if there is no such input.</summary>
        private static int[] RowOf(Model model, string input) => model.inputs.Where(one => one.name == input)
            .SelectMany(one => one.shape.ToIntArray() ?? Array.Empty<int>()).Skip(1).ToArray();
    }
}
