using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.Json;
using Unity.MLAgents;
using UnityEditor;
using UnityEditor.TestTools.TestRunner.Api;
using UnityEngine;

namespace StandIns
{
    /// <summary>
    /// Plays Unity's part: the editor's when given -projectPath, and otherwise a build's. An editor
    /// that is not in batch mode is worked by a test, through a <see cref="RemoteControl"/>.
    /// </summary>
    internal static class Program
    {
        private static int Main(string[] arguments)
        {
            string ValueOf(string name) => arguments.SkipWhile(word => word != name).ElementAtOrDefault(1);

            Application.isBatchMode = arguments.Contains("-batchmode");
            Application.isEditor = arguments.Contains("-projectPath");
            Application.dataPath = Application.isEditor
                ? Path.Combine(ValueOf("-projectPath"), "Assets")
                : Project.DataFolderOf(Environment.ProcessPath);
            Academy.Port = int.TryParse(ValueOf("--mlagents-port") ?? ValueOf("-editorPort"), out int port)
                ? port : null;
            Application.logMessageReceived += Print;
            JsonUtility.Parse = ParseJson;
            if (!Application.isEditor)
            {
                return RunBuild();
            }
            Directory.CreateDirectory(Path.Combine(ValueOf("-projectPath"), "Library"));
            foreach (MethodInfo method in Project.EditorMethods
                .Where(one => one.IsDefined(typeof(InitializeOnLoadMethodAttribute))))
            {
                method.Invoke(null, null);
            }
            if (ValueOf("-executeMethod") is string name)
            {
                Project.EditorMethods
                    .Single(method => $"{method.DeclaringType}.{method.Name}" == name).Invoke(null, null);
                return 0;
            }
            var control = new RemoteControl();
            if (arguments.Contains("-runTests") && !arguments.Contains("-quit")) // which would leave too soon
            {
                TestRun run = TestRun.Of(Enum.Parse<TestMode>(ValueOf("-testPlatform")));
                run.Save(ValueOf("-testResults"));
                return run.FailCount == 0 ? 0 : 2;
            }
            Application.logMessageReceived -= Print;
            EditorApplication.delayCall?.Invoke();
            control.Serve();
            return 0;
        }

        private static void Print(string message, string stackTrace, LogType type) => Console.Error.WriteLine(message);

        private static int RunBuild()
        {
            Application.isPlaying = true;
            Project.InitializeRuntime();
            Importer.LoadScene(File.ReadAllText(Project.SceneList));
            while (Application.ExitCode == null)
            {
                World.Frame();
            }
            int drawn = World.Objects.Count(one => one.name is "Tiles");
            Console.Error.WriteLine($"{drawn} drawings were made.");
            return Application.ExitCode.Value;
        }

        private static object ParseJson(string json, Type type)
        {
            try
            {
                return JsonSerializer.Deserialize(json, type, new JsonSerializerOptions { IncludeFields = true });
            }
            catch (JsonException error)
            {
                throw new ArgumentException($"JSON parse error: {error.Message}");
            }
        }
    }
}
