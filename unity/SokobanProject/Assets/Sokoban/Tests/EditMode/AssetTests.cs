using System;
using System.IO;
using System.Linq;
using System.Reflection;
using NUnit.Framework;
using Sokoban.Core;
using Sokoban.Runtime;
using Unity.InferenceEngine;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace Sokoban.Tests.EditMode
{
    /// <summary>The prefab, the scenes and the models, as the editor reads them from their files.</summary>
    public sealed class AssetTests
    {
        [Test]
        public void ThePrefabHasAnAgentWhoseParametersFitItsSettingsAndModel()
        {
            var prefab = AssetDatabase.LoadAssetAtPath<GameObject>("Assets/Sokoban/Prefabs/TrainingArea.prefab");
            Assert.IsTrue(prefab.GetComponents<Component>().All(one => one != null), "A script is missing.");
            Assert.AreEqual(0, prefab.GetComponent<SokobanAgent>().MaxStep);

            BehaviorParameters behavior = prefab.GetComponent<BehaviorParameters>();
            View view = prefab.GetComponent<TrainingArea>().settings
                .Options(1, Array.Empty<string>()).CreateGame(ProjectFiles.TrainingLevels).View;
            Assert.AreEqual(Game.BehaviorName, behavior.BehaviorName);
            Assert.AreEqual(BehaviorType.Default, behavior.BehaviorType);
            Assert.AreEqual(view.Inputs, behavior.BrainParameters.VectorObservationSize);
            Assert.AreEqual(new[] { view.Actions }, behavior.BrainParameters.ActionSpec.BranchSizes);
            Assert.IsTrue(behavior.Model != null, "The prefab has lost its model.");
            Assert.IsNull(new ModelShape(behavior.Model, false).Misfit(view, SensorKind.Vector));
        }

        [Test]
        public void EveryExportedModelIsImportedWithTheShapeThatItsSettingsGive()
        {
            ModelAsset[] imported = ListedModel.Assets();
            string folder = Path.Combine(Application.dataPath, "Sokoban", "Resources", "Models");
            Assert.AreEqual(Directory.GetFiles(folder, "*.onnx").Length, imported.Length);
            Assert.IsTrue(imported.Count(asset => ListedModel.Find(asset) != null) > 0);
        }

        [TestCase("Sokoban")]
        [TestCase("TrainingAreas")]
        public void ASceneShowsItsLevelBeforePlayAndDoesNotSaveThePicture(string name)
        {
            LevelPreview preview = Open(name);
            Assert.IsNull(preview.Problem());
            Transform drawing = preview.GetComponent<LevelRenderer>().Drawing;
            SpriteRenderer[] tiles = drawing.GetComponentsInChildren<SpriteRenderer>(false);
            Assert.AreEqual(1, tiles.Count(tile => tile.name == Layer.Player.Name));
            Assert.IsTrue(tiles.Count(tile => tile.name == Layer.Wall.Name) >= 12);
            Assert.IsTrue(tiles.All(tile => tile.sprite != null));
            Assert.IsTrue(tiles.All(tile => tile.gameObject.hideFlags == HideFlags.HideAndDontSave));
            Assert.IsFalse(SceneManager.GetActiveScene().isDirty);

            preview.enabled = false;
            Assert.IsTrue(drawing == null, "The picture was left behind.");
        }

        [Test]
        public void TheGridSensorIsVisualAndTheInspectorSaysThatTheModelNoLongerFits()
        {
            LevelPreview preview = Open("TrainingAreas");
            GameSettings settings = preview.GetComponent<TrainingArea>().settings;
            (settings.sensor, settings.height, settings.width) = (SensorKind.Grid, 6, 8);
            StringAssert.Contains("Height to 5, Width to 5, Sensor to Vector", preview.Problem());

            ObservationSpec spec =
                preview.GetComponent<PlanesSensorComponent>().CreateSensors().Single().GetObservationSpec();
            Assert.AreEqual(new[] { 4, 6, 8 }, new[] { spec.Shape[0], spec.Shape[1], spec.Shape[2] });
            Assert.AreEqual(0, preview.GetComponent<BehaviorParameters>().BrainParameters.VectorObservationSize);
        }

        [Test]
        public void EveryInspectorFieldHasATooltip()
        {
            const BindingFlags OwnPublic = BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly;
            FieldInfo[] fields = typeof(TrainingArea).Assembly.GetExportedTypes()
                .Where(type => type.IsSubclassOf(typeof(MonoBehaviour)) || type.Name.EndsWith("Settings"))
                .SelectMany(type => type.GetFields(OwnPublic))
                .ToArray();
            Assert.IsTrue(fields.Any(field => field.Name == nameof(RewardSettings.solved)));
            Assert.IsEmpty(fields.Where(one => !one.IsDefined(typeof(TooltipAttribute))).Select(one => one.Name));
        }

        [Test]
        public void EachRewardFieldSetsTheTermOfItsName()
        {
            foreach (Term term in Enum.GetValues(typeof(Term)))
            {
                var settings = new GameSettings();
                typeof(RewardSettings)
                    .GetField(term.ToString(), BindingFlags.Public | BindingFlags.Instance | BindingFlags.IgnoreCase)
                    .SetValue(settings.rewards, 7.0);
                double[] expected = new Rules().Weights;
                expected[(int)term] = 7;
                Assert.AreEqual(expected, settings.Options(1, Array.Empty<string>()).Rules.Weights);
            }
        }

        [TearDown]
        public void CloseTheScene() => EditorSceneManager.NewScene(NewSceneSetup.EmptyScene);

        private static LevelPreview Open(string name)
        {
            GameObject[] roots =
                EditorSceneManager.OpenScene($"Assets/Sokoban/Scenes/{name}.unity").GetRootGameObjects();
            Component[] components = roots.SelectMany(root => root.GetComponents<Component>()).ToArray();
            Assert.IsTrue(components.All(one => one != null), "A script is missing.");
            return components.OfType<LevelPreview>().First();
        }
    }
}
