using System;
using System.IO;
using System.Linq;

namespace UnityEngine
{
    public enum RuntimePlatform { OSXEditor, WindowsEditor, LinuxEditor }

    public enum LogType { Error, Assert, Warning, Log, Exception }

    public sealed class WaitForFixedUpdate { }

    public static class Application
    {
        public delegate void LogCallback(string condition, string stackTrace, LogType type);

        public static event LogCallback logMessageReceived;

        public static bool isPlaying { get; internal set; }

        public static bool isBatchMode { get; internal set; }

        public static bool isEditor { get; internal set; }

        public static RuntimePlatform platform { get; internal set; } = RuntimePlatform.LinuxEditor;

        public static string dataPath { get; internal set; }

        public static string streamingAssetsPath => dataPath + "/StreamingAssets";

        public static bool runInBackground { get; set; }

        /// <summary>Set once the program is to end, which it does after the frame.</summary>
        internal static int? ExitCode { get; set; }

        public static void Quit(int exitCode)
        {
            if (!isEditor)
            {
                ExitCode ??= exitCode;
            }
        }

        internal static void Log(LogType type, object message) =>
            logMessageReceived?.Invoke(message.ToString(), "", type);
    }

    public static class QualitySettings
    {
        public static int vSyncCount { get; set; } = 1;
    }

    public static class Screen
    {
        public static int width { get; internal set; } = 1280;

        public static int height { get; internal set; } = 720;
    }

    public static class Time
    {
        /// <summary>Each reading takes a millisecond, so tests never depend on the real clock.</summary>
        public static double realtimeSinceStartupAsDouble => Now += 0.001;

        public static float timeScale { get; set; } = 1;

        public static int captureFramerate { get; set; }

        internal static double Now { get; set; }
    }

    public static class Random
    {
        internal static int Seed { get; set; }

        /// <summary>Counts up from the seed, so that the scene draws the console player's levels.</summary>
        public static int Range(int minInclusive, int maxExclusive) => Seed++;
    }

    public static class Debug
    {
        public static void Log(object message) => Application.Log(LogType.Log, message);

        public static void LogWarning(object message) => Application.Log(LogType.Warning, message);

        public static void LogError(object message) => Application.Log(LogType.Error, message);

        public static void LogException(Exception exception) => Application.Log(LogType.Exception, exception);
    }

    public class TextAsset : Object
    {
        public string text { get; internal set; }
    }

    public static class Resources
    {
        public static T[] LoadAll<T>(string path) where T : Object
        {
            var folder = Path.Combine(Application.dataPath, "Sokoban", "Resources", path);
            var files = Directory.Exists(folder) ? Directory.GetFiles(folder) : Array.Empty<string>();
            return files.Select(StandIns.Importer.Asset).OfType<T>().ToArray();
        }
    }

    public static class JsonUtility
    {
        internal static Func<string, Type, object> Parse { get; set; }

        public static T FromJson<T>(string json) => (T)Parse(json, typeof(T));
    }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        public string path { get; internal set; }

        public bool isDirty { get; internal set; }

        public static bool operator ==(Scene lhs, Scene rhs) => lhs.path == rhs.path;

        public static bool operator !=(Scene lhs, Scene rhs) => lhs.path != rhs.path;

        public override bool Equals(object other) => other is Scene scene && this == scene;

        public override int GetHashCode() => path?.GetHashCode() ?? 0;

        public GameObject[] GetRootGameObjects() => World.Roots;
    }

    public class SceneManager
    {
        internal static Scene Active = new Scene { path = "" };

        public static Scene GetActiveScene() => Active;

        public static void LoadScene(string sceneName) => Open(StandIns.Project.SceneInBuild(sceneName));

        public static void MoveGameObjectToScene(GameObject go, Scene scene) => go.scene = scene;

        internal static Scene Open(string path)
        {
            StandIns.Importer.LoadScene(path);
            return Active = new Scene { path = path };
        }
    }
}
