using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Sokoban.Core;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>The files that the scene reads, in the editor and in a build.</summary>
    public static class ProjectFiles
    {
        /// <summary>A build has no sources, so it carries their fingerprint in this file.</summary>
        public const string FingerprintFile = "rules-fingerprint.txt";

        private static readonly Dictionary<string, ((int Files, DateTime Newest) State, List<Level> Levels)>
            Remembered = new();

        // Unity's paths have forward slashes on Windows too, and the full path has the system's own.
        internal static string LevelsFolder =>
            Path.GetFullPath(Path.Combine(Application.streamingAssetsPath, "Levels"));

        /// <summary>The paths of the level files, and folders of them, that the overlay offers.</summary>
        public static string[] LevelSets() => Directory.EnumerateFileSystemEntries(LevelsFolder)
            .Where(path => Path.GetExtension(path) != ".meta" && !Path.GetFileName(path).StartsWith('.'))
            .OrderBy(path => path, StringComparer.Ordinal)
            .ToArray();

        public static IReadOnlyList<Level> TrainingLevels() => ReadLevels(Path.Combine(LevelsFolder, "5x5-train.txt"));

        /// <summary>The path of a set that is named in the Inspector, or is given from the project's folder.</summary>
        internal static string FindLevels(string name)
        {
            string[] sets = LevelSets();
            string listed = sets.FirstOrDefault(set => NameOf(set) == name || Path.GetFileName(set) == name);
            string given = string.IsNullOrWhiteSpace(name) ? null : Path.Combine(Application.dataPath, "..", name);
            return listed != null || File.Exists(given) || Directory.Exists(given)
                ? listed ?? Path.GetFullPath(given)
                : throw new SokobanException($"There are no levels called '{name}'. Give a path, or one of "
                    + $"those in StreamingAssets/Levels: {string.Join(", ", sets.Select(NameOf))}.");
        }

        /// <summary>Reads a set again only when it has changed, since every area and preview asks for it.</summary>
        internal static IReadOnlyList<Level> ReadLevels(string path)
        {
            string[] files = Directory.Exists(path)
                ? Directory.GetFiles(path, "*", SearchOption.AllDirectories)
                : new[] { path };
            (int, DateTime) state = (files.Length, files.Select(File.GetLastWriteTimeUtc).DefaultIfEmpty().Max());
            if (!Remembered.TryGetValue(path, out var set) || set.State != state)
            {
                Remembered[path] = set = (state, LevelReader.ReadPath(path));
            }
            return set.Levels;
        }

        internal static string NameOf(string set) => Path.GetFileNameWithoutExtension(set);

        // In the editor, FingerprintStamp does this.
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        private static void IdentifyRules()
        {
            if (!Application.isEditor)
            {
                Fingerprint.Identify(File.ReadAllText(Path.Combine(Application.streamingAssetsPath, FingerprintFile)));
            }
        }
    }
}
