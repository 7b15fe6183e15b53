using System.IO;
using Sokoban.Core;
using Sokoban.Runtime;
using UnityEditor;
using UnityEditor.Build;
using UnityEngine;

namespace Sokoban.Editor
{
    /// <summary>Tells Core the fingerprint of its rules: in the editor, and in every build.</summary>
    public sealed class FingerprintStamp : BuildPlayerProcessor
    {
        internal static string OfSources() =>
            Fingerprint.OfFolder(Path.Combine(Application.dataPath, "Sokoban", "Core"));

        public override void PrepareForBuild(BuildPlayerContext buildPlayerContext)
        {
            string file = Path.GetFullPath(
                Path.Combine(Application.dataPath, "../Library", ProjectFiles.FingerprintFile));
            File.WriteAllText(file, OfSources());
            buildPlayerContext.AddAdditionalPathToStreamingAssets(file);
        }

        // Scripts are also reloaded without being compiled, as on Play, when the sources may have
        // changed. So they are read only the first time that each compiled Core is loaded.
        [InitializeOnLoadMethod]
        private static void IdentifyRules()
        {
            string key = $"Sokoban rules {typeof(Fingerprint).Module.ModuleVersionId}";
            string known = SessionState.GetString(key, "");
            Fingerprint.Identify(known != "" ? known : OfSources());
            SessionState.SetString(key, Fingerprint.Current);
        }
    }
}
