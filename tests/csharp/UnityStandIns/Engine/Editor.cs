using System;
using System.Collections.Generic;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine.SceneManagement;

namespace UnityEditor
{
    public sealed class MenuItem : Attribute
    {
        public readonly string menuItem;
        public readonly bool validate;

        public MenuItem(string itemName) => menuItem = itemName;

        public MenuItem(string itemName, bool isValidateFunction) =>
            (menuItem, validate) = (itemName, isValidateFunction);
    }

    public sealed class InitializeOnLoadMethodAttribute : Attribute { }

    public static class SessionState
    {
        private static readonly Dictionary<string, string> Strings = new();

        public static string GetString(string key, string defaultValue) => Strings.GetValueOrDefault(key, defaultValue);

        public static void SetString(string key, string value) => Strings[key] = value;
    }

    public sealed class EditorApplication
    {
        public static CallbackFunction delayCall;

        public delegate void CallbackFunction();

        public static bool isPlaying { get; set; }

        public static bool isPlayingOrWillChangePlaymode => isPlaying;

        public static void Exit(int returnValue) => Environment.Exit(returnValue);
    }

    public static class AssemblyReloadEvents
    {
        public delegate void AssemblyReloadCallback();

        public static event AssemblyReloadCallback beforeAssemblyReload;

        internal static void Reload() => beforeAssemblyReload?.Invoke();
    }

    public sealed class AssetDatabase
    {
        public static T LoadAssetAtPath<T>(string assetPath) where T : UnityEngine.Object =>
            StandIns.Importer.Asset(StandIns.Project.Locate(assetPath)) as T;

        public static void Refresh() { }
    }

    public enum BuildTarget { StandaloneOSX, StandaloneWindows64, StandaloneLinux64 }

    public enum BuildTargetGroup { Unknown, Standalone }

    public enum StandaloneBuildSubtarget { Default, Server, Player }

    public enum ScriptingImplementation { Mono2x, IL2CPP }

    public struct BuildPlayerOptions
    {
        public string[] scenes { get; set; }
        public string locationPathName { get; set; }
        public BuildTarget target { get; set; }
        public BuildTargetGroup targetGroup { get; set; }
        public int subtarget { get; set; }
    }

    public sealed class PlayerSettings
    {
        public static void SetScriptingBackend(NamedBuildTarget buildTarget, ScriptingImplementation backend) { }
    }

    public class BuildPipeline
    {
        public static BuildReport BuildPlayer(BuildPlayerOptions buildPlayerOptions) =>
            StandIns.Project.Build(buildPlayerOptions);
    }
}

namespace UnityEditor.Build
{
    public readonly struct NamedBuildTarget
    {
        public static readonly NamedBuildTarget Standalone;
    }

    public class BuildFailedException : Exception
    {
        public BuildFailedException(string message) : base(message) { }
    }

    public sealed class BuildPlayerContext
    {
        internal List<string> StreamingAssets { get; } = new();

        public void AddAdditionalPathToStreamingAssets(string directoryOrFile, string pathInStreamingAssets = null) =>
            StreamingAssets.Add(directoryOrFile);
    }

    public abstract class BuildPlayerProcessor
    {
        public abstract void PrepareForBuild(BuildPlayerContext buildPlayerContext);
    }
}

namespace UnityEditor.Build.Reporting
{
    public enum BuildResult { Unknown, Succeeded, Failed }

    public struct BuildSummary
    {
        public BuildResult result { get; internal set; }
    }

    public sealed class BuildReport
    {
        public BuildSummary summary => new() { result = Errors == null ? BuildResult.Succeeded : BuildResult.Failed };

        internal string Errors { get; set; }

        public string SummarizeErrors() => Errors;
    }
}

namespace UnityEditor.Compilation
{
    public static class CompilationPipeline
    {
        public static event Action<object> compilationStarted;

        internal static void StartCompiling() => compilationStarted?.Invoke(null);
    }
}

namespace UnityEditor.SceneManagement
{
    public enum NewSceneSetup { EmptyScene }

    public sealed class EditorSceneManager : SceneManager
    {
        public static bool SaveCurrentModifiedScenesIfUserWantsTo() => true;

        public static Scene OpenScene(string scenePath) => Open(scenePath);

        public static Scene NewScene(NewSceneSetup setup)
        {
            UnityEngine.World.UnloadScene();
            return Active = new Scene { path = "" };
        }
    }
}
