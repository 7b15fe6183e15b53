using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>A player's options, as Inspector fields. Environment parameters override the rules.</summary>
    [Serializable]
    public sealed class GameSettings
    {
        [Header("Levels")]
        [Tooltip("A file or folder for each tier: its name in StreamingAssets/Levels, or its path from the "
            + "project's folder. Each episode takes one of its levels at random.")]
        [Delayed]
        public string[] levels = { "5x5-train" };

        [Tooltip("Which entry of Levels is played, counted from 0. A curriculum can raise it.")]
        [Min(0)]
        public int tier;

        [Tooltip("Turn and mirror each episode's level at random.")]
        public bool symmetry;

        [Header("View")]
        [Tooltip("Board: the whole level, padded with wall. Window: a square centred on the player.")]
        public ViewKind view;

        [Tooltip("The view's rows. With Height and Width at 0, a board fits the largest level and a window is 7.")]
        [Range(0, Level.MaxSide)]
        public int height;

        [Tooltip("The view's columns, or 0 for as many as its rows. A window's are one odd number.")]
        [Range(0, Level.MaxSide)]
        public int width;

        [Tooltip("Vector: the planes, one for each tile, as one list. Grid: the same numbers as a "
            + "visual observation, for convolutional encoders such as match3.")]
        public SensorKind sensor;

        [Header("Actions and endings")]
        [Tooltip("Add a fifth action, after up, down, left and right, that does nothing.")]
        public bool stay;

        [Tooltip("What the agent may not choose. Blocked: moves that go nowhere. Deadlock: those, and pushes "
            + "that are known to lose the level.")]
        public Mask mask;

        [Tooltip("An episode is interrupted after this many actions. Leave the agent's own Max Step at 0.")]
        [Min(1)]
        public int maxSteps = new Rules().MaxSteps;

        [Tooltip("End an episode as soon as a box is known to be stuck.")]
        public bool endOnDeadlock;

        [Tooltip("What each event pays. An action earns the sum of all that it causes.")]
        public RewardSettings rewards = new();

        [Header("TensorBoard")]
        [Tooltip("Solve rates and reward terms go only to a trainer that changes Unity's clock, as mlagents-learn "
            + "does by default. Tick this to send them to any trainer.")]
        public bool alwaysSendStatistics;

        /// <param name="arguments">A player's arguments, which override these settings.</param>
        internal PlayerOptions Options(int boards, IReadOnlyList<string> arguments)
        {
            var options = new PlayerOptions
            {
                ReadMaps = ProjectFiles.ReadLevels,
                Boards = boards,
                View = view,
                Size = height == 0 && width == 0 ? null : (height == 0 ? width : height, width == 0 ? height : width),
                Sensor = sensor,
                Stay = stay,
                Statistics = alwaysSendStatistics ? true : null,
                Rules = { Tier = tier, Symmetry = symmetry, Mask = mask, MaxSteps = maxSteps },
            };
            options.Rules.EndOnDeadlock = endOnDeadlock;
            rewards.CopyTo(options.Rules);
            if (options.Apply(arguments).Maps.Count == 0)
            {
                options.Maps.AddRange(levels.Length > 0
                    ? levels.Select(ProjectFiles.FindLevels)
                    : throw new SokobanException("Levels is empty. Add one, such as 5x5-train."));
            }
            return options;
        }
    }
}
