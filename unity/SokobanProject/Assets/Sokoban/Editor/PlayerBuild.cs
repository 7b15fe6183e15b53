using System;
using System.IO;
using System.Linq;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

namespace Sokoban.Editor
{
    /// <summary>Builds the player for this system, from the menu or for `sokoban build`.</summary>
    public static class PlayerBuild
    {
        private const string FolderArgument = "-sokobanOutput";

        /// <summary>Replaces builds/headless, but only once the new player is whole.</summary>
        [MenuItem("Sokoban/Build Headless Player")]
        public static void BuildFromMenu()
        {
            string folder = Path.GetFullPath(Path.Combine(Application.dataPath, "../../../builds/headless"));
            string fresh = folder + ".menu";
            DeleteIfThere(fresh);
            Build(fresh);

            // `sokoban build` reads this stamp, and so never takes the player for a stale .NET one.
            string rules = FingerprintStamp.OfSources();
            File.WriteAllText(
                Path.Combine(fresh, "build.json"),
                $"{{\"version\": 1, \"host\": \"unity\", \"sources\": null, \"rules\": \"{rules}\"}}");
            DeleteIfThere(folder);
            Directory.Move(fresh, folder);
            Debug.Log($"Built the player in {folder}.");
        }

        public static void BuildFromCommandLine()
        {
            try
            {
                string folder = Environment.GetCommandLineArgs()
                    .SkipWhile(word => word != FolderArgument).ElementAtOrDefault(1);
                Build(folder ?? throw new BuildFailedException($"{FolderArgument} must name a folder."));
            }
            catch (Exception error)
            {
                Debug.LogError($"Sokoban build failed: {error.Message}");
                EditorApplication.Exit(1);
            }
        }

        private static void Build(string folder)
        {
            (BuildTarget target, string suffix) = Application.platform switch
            {
                RuntimePlatform.WindowsEditor => (BuildTarget.StandaloneWindows64, ".exe"),
                RuntimePlatform.OSXEditor => (BuildTarget.StandaloneOSX, ".app"),
                _ => (BuildTarget.StandaloneLinux64, ".x86_64"),
            };
            string player = Path.Combine(folder, "Sokoban");
            Directory.CreateDirectory(folder);

            // ML-Agents cannot train in an IL2CPP build, and a server build needs another Hub module.
            PlayerSettings.SetScriptingBackend(NamedBuildTarget.Standalone, ScriptingImplementation.Mono2x);
            BuildReport report = BuildPipeline.BuildPlayer(new BuildPlayerOptions
            {
                scenes = new[] { SceneOpener.ScenePath },
                locationPathName = player + suffix,
                target = target,
                targetGroup = BuildTargetGroup.Standalone,
                subtarget = (int)StandaloneBuildSubtarget.Player,
            });
            if (report.summary.result != BuildResult.Succeeded)
            {
                throw new BuildFailedException($"{report.summary.result}. {report.SummarizeErrors()}");
            }
            if (target == BuildTarget.StandaloneLinux64)
            {
                File.Move(player + suffix, player); // the console player's name; Sokoban_Data is still found
            }
        }

        private static void DeleteIfThere(string folder)
        {
            if (Directory.Exists(folder))
            {
                Directory.Delete(folder, true);
            }
        }
    }
}
