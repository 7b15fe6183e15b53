using Sokoban.Runtime;
using UnityEditor;
using UnityEditor.Compilation;
using UnityEditor.SceneManagement;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace Sokoban.Editor
{
    /// <summary>Makes sure that Play plays Sokoban. A fresh clone would open on an empty scene.</summary>
    public static class SceneOpener
    {
        internal const string ScenePath = "Assets/Sokoban/Scenes/Sokoban.unity";
        internal const string AreasScenePath = "Assets/Sokoban/Scenes/TrainingAreas.unity";

        [MenuItem("Sokoban/Open Scene")]
        public static void OpenScene() => Open(ScenePath);

        [MenuItem("Sokoban/Open Training Areas Scene")]
        private static void OpenAreasScene() => Open(AreasScenePath);

        private static void Open(string path)
        {
            if (!EditorApplication.isPlayingOrWillChangePlaymode
                && EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo())
            {
                EditorSceneManager.OpenScene(path);
            }
        }

        [InitializeOnLoadMethod]
        private static void OnScriptsLoaded()
        {
            if (!Application.isBatchMode)
            {
                EditorApplication.delayCall += ReplaceUntitledScene;
                Launch.StopRequested += LeavePlayMode;

                // Neither Core's state nor ML-Agents' survives the reload that follows a script's change.
                CompilationPipeline.compilationStarted += _ => LeavePlayMode();
            }
        }

        private static void ReplaceUntitledScene()
        {
            Scene open = SceneManager.GetActiveScene();
            if (string.IsNullOrEmpty(open.path) && !open.isDirty)
            {
                OpenScene();
            }
        }

        private static void LeavePlayMode()
        {
            if (EditorApplication.isPlaying)
            {
                EditorApplication.isPlaying = false;
            }
        }
    }
}
