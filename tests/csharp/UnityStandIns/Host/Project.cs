using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

namespace StandIns
{
    /// <summary>What Unity does with a project's files: finds its scripts and scenes, and builds it.</summary>
    internal static class Project
    {
        /// <summary>In a build, the file that names its scene.</summary>
        public static string SceneList => Path.Combine(Application.dataPath, "scene");

        public static IEnumerable<Type> EditorTypes =>
            TypesOf("Sokoban.Editor").Concat(TypesOf("Sokoban.Tests.EditMode"));

        public static IEnumerable<MethodInfo> EditorMethods => EditorTypes
            .SelectMany(type => type.GetMethods(BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic));

        /// <summary>Calls the methods that Unity runs before the first scene of Play, or of a build.</summary>
        public static void InitializeRuntime() => TypesOf("Sokoban.Runtime")
            .SelectMany(type => type.GetMethods(BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic))
            .Where(method => method.IsDefined(typeof(RuntimeInitializeOnLoadMethodAttribute)))
            .ToList()
            .ForEach(method => method.Invoke(null, null));

        /// <summary>A script can load by name only the scenes that the build settings list.</summary>
        public static string SceneInBuild(string name) => Regex.Matches(
            File.ReadAllText($"{Application.dataPath}/../ProjectSettings/EditorBuildSettings.asset"),
            $@"enabled: 1\s+path: (.*/{name}\.unity)").Single().Groups[1].Value;

        /// <summary>A build is a copy of this program, with the assets in a folder named after it.</summary>
        public static BuildReport Build(BuildPlayerOptions options)
        {
            if (!File.Exists(Locate(options.scenes[0])))
            {
                return new BuildReport { Errors = $"There is no scene {options.scenes[0]}." };
            }
            var context = new BuildPlayerContext();
            foreach (Type processor in TypesOf("Sokoban.Editor")
                .Where(type => type.IsSubclassOf(typeof(BuildPlayerProcessor))))
            {
                ((BuildPlayerProcessor)Activator.CreateInstance(processor)).PrepareForBuild(context);
            }
            string data = DataFolderOf(options.locationPathName);
            Copy(AppContext.BaseDirectory, Path.GetDirectoryName(data),
                file => !Regex.IsMatch(file, @"Sokoban\.(Editor|Tests)"));
            Copy(Application.dataPath, data, file => !file.EndsWith(".cs"));
            context.StreamingAssets.ForEach(file =>
                File.Copy(file, Path.Combine(data, "StreamingAssets", Path.GetFileName(file))));
            File.WriteAllText(Path.Combine(data, Path.GetFileName(SceneList)), options.scenes[0]);
            File.Copy(Environment.ProcessPath, options.locationPathName);
            return new BuildReport();
        }

        public static string DataFolderOf(string program) => Path.ChangeExtension(program, null) + "_Data";

        public static string Locate(string asset) => Application.dataPath + asset.Substring("Assets".Length);

        public static Type[] TypesOf(string assembly) =>
            Assembly.LoadFrom(Path.Combine(AppContext.BaseDirectory, assembly + ".dll")).GetTypes();

        private static void Copy(string from, string to, Func<string, bool> wanted)
        {
            foreach (string file in Directory.GetFiles(from, "*", SearchOption.AllDirectories).Where(wanted))
            {
                string copy = Path.Combine(to, Path.GetRelativePath(from, file));
                Directory.CreateDirectory(Path.GetDirectoryName(copy));
                File.Copy(file, copy);
            }
        }
    }
}
