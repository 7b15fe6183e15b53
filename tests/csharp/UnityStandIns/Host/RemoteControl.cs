using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Text.Json;
using System.Text.Json.Nodes;
using Unity.InferenceEngine;
using UnityEditor;
using UnityEditor.Compilation;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace StandIns
{
    /// <summary>
    /// Takes a command on each line of input, as a JSON list, and answers with what is on the
    /// screen. It asks the test to open and run ONNX files, since the test has a runtime for them.
    /// </summary>
    internal sealed class RemoteControl : IModelRuntime
    {
        private static Scene? _prefabStage;

        private readonly List<string> _log = new();

        public RemoteControl()
        {
            ModelLoader.Runtime = this;
            Application.logMessageReceived += (message, _, type) => _log.Add($"{type}: {message}");
        }

        public void Serve()
        {
            while (Console.ReadLine() is string line)
            {
                JsonArray command = JsonNode.Parse(line).AsArray();
                Obey((string)command[0], command.ElementAtOrDefault(1), command.ElementAtOrDefault(2));
                Say((string)command[0] == "textures" ? Textures() : Screenful((string)command[0] == "inspect"));
            }
        }

        public Model Describe(string file)
        {
            JsonNode answer = Ask(new { describe = file });
            var model = new Model { ApiVersion = (int)answer["version"] };
            foreach ((string name, JsonNode shape) in answer["inputs"].AsObject())
            {
                model.inputs.Add(new Model.Input { name = name, shape = new() { Sizes = shape.Deserialize<int[]>() } });
            }
            model.outputs.AddRange(answer["outputs"].AsArray()
                .Select(name => new Model.Output { name = (string)name }));
            return model;
        }

        public (int Action, float[] Memory) Choose(
            string file, float[] observation, int[] shape, bool[] forbidden, float[] memory, bool deterministic)
        {
            JsonNode answer = Ask(new { choose = file, observation, shape, forbidden, memory, deterministic });
            return ((int)answer["action"], answer["memory"]?.Deserialize<float[]>());
        }

        private static void Say(object message) => Console.WriteLine(JsonSerializer.Serialize(message));

        private static JsonNode Ask(object question)
        {
            Say(question);
            return JsonNode.Parse(Console.ReadLine());
        }

        private static void Obey(string verb, JsonNode first, JsonNode second)
        {
            switch (verb)
            {
                case "set": Set(first.AsObject(), (string)second); break;
                case "duplicate": Duplicate((string)first, (float)second); break;
                case "play": Play(); break;
                case "stop": EditorApplication.isPlaying = false; break;
                case "prefab": OpenPrefab((string)first); break;
                case "wait": Wait((double)first); return;
                case "key": Press(Enum.Parse<KeyCode>((string)first)); break;
                case "click": Mouse(EventType.MouseUp, first, 0); break;
                case "paint": Mouse(EventType.MouseDown, first, (int)second); break;
                case "type": Enter((string)first, $"{second}"); break;
                case "choose": EditorUtility.ChosenFile = (string)first; break;
                case "undo": Undo.Perform(); break;
                case "resize": (Screen.width, Screen.height) = ((int)first, (int)second); break;
                case "compile": CompilationPipeline.StartCompiling(); AssemblyReloadEvents.Reload(); break;
                case "menu": ChooseFromMenu((string)first); break;
                case "textures" or "inspect": return;
                default: throw new ArgumentException(verb);
            }
            Wait(World.FrameSeconds);
        }

        private static void Press(KeyCode key) => GUI.Deliver(new Event { type = EventType.KeyDown, keyCode = key });

        private static void Enter(string field, string text) =>
            GUI.Deliver(new Event { type = EventType.KeyDown, Typed = (field, text) });

        private static void Mouse(EventType type, JsonNode at, int button) => GUI.Deliver(
            new Event { type = type, mousePosition = new Vector2((float)at[0], (float)at[1]), button = button });

        private static void ChooseFromMenu(string item) => Project.EditorMethods
            .Single(one => one.GetCustomAttribute<MenuItem>() is { validate: false } entry && entry.menuItem == item)
            .Invoke(null, null);

        /// <summary>Edits fields in the Inspector, on the object of this name or else on all that have them.</summary>
        private static void Set(JsonObject fields, string only)
        {
            foreach ((string name, JsonNode value) in fields)
            {
                Component[] owners = World.Roots.Where(root => only == null || root.name == only)
                    .SelectMany(root => root.Components)
                    .Where(one => Serialized.FieldsOf(one.GetType()).Any(field => field.Name == name)).ToArray();
                foreach (Component owner in owners.Length > 0 ? owners : throw new ArgumentException(name))
                {
                    Importer.Fill(owner, new JsonObject { [name] = value.DeepClone() });
                    World.Send(owner, "OnValidate");
                }
            }
        }

        private static void Duplicate(string name, float x) => UnityEngine.Object.Instantiate(
            World.Roots.First(root => root.name == name), new Vector3(x, 0, 0), Quaternion.identity);

        /// <summary>Prefab Mode puts a copy in a scene of its own, and shows that scene alone.</summary>
        private static void OpenPrefab(string name)
        {
            GameObject copy = Serialized.InactiveCopy(World.Roots.First(root => root.name == name));
            copy.scene = (_prefabStage = new Scene { path = "Prefab Mode" }).Value;
            copy.SetActive(true);
        }

        /// <summary>As Unity does, plays a copy of the scene that has only what would be saved.</summary>
        private static void Play()
        {
            GameObject[] copies = World.Roots.Select(Serialized.InactiveCopy).ToArray();
            World.Objects.RemoveAll(copies.Contains);
            World.UnloadScene();
            World.Objects.AddRange(copies);
            Application.isPlaying = EditorApplication.isPlaying = true;
            Project.InitializeRuntime();
            Array.ForEach(copies, copy => copy.SetActive(true));
        }

        private static void Wait(double seconds)
        {
            double end = Time.Now + seconds;
            while (Time.Now < end && EditorApplication.isPlaying)
            {
                World.Frame();
            }
            if (!Application.isPlaying)
            {
                World.Broadcast("Update");
                for (; EditorWindow.Focused != null && Time.Now < end; Time.Now += World.FrameSeconds)
                {
                    World.Send(EditorWindow.Focused, "Update");
                }
            }
            else if (!EditorApplication.isPlaying)
            {
                // ML-Agents says goodbye, and waits for the answer, before any script hears of the end.
                if (Unity.MLAgents.Academy.IsInitialized)
                {
                    Unity.MLAgents.Academy.Instance.Dispose();
                }
                World.UnloadScene();
                Application.isPlaying = false;
            }
        }

        private static void DrawInspectors()
        {
            Event.current = new Event { type = EventType.Repaint };
            foreach (Type type in Project.EditorTypes.Where(one => one.IsDefined(typeof(CustomEditor))))
            {
                foreach (Component target in World.Active<Component>()
                    .Where(type.GetCustomAttribute<CustomEditor>().Inspected.IsInstanceOfType))
                {
                    var inspector = (Editor)Activator.CreateInstance(type, true);
                    inspector.target = target;
                    inspector.OnInspectorGUI();
                }
            }
        }

        private static object Textures() => World.Active<SpriteRenderer>()
            .DistinctBy(one => one.gameObject.name).ToDictionary(
            one => one.gameObject.name,
            one => one.sprite.texture.Pixels.SelectMany(p => new[] { p.r, p.g, p.b, p.a })
                .Select(part => (byte)(part * 255)).ToArray());

        private object Screenful(bool withInspectors)
        {
            GUI.Painted.Clear();
            GUI.Images.Clear();
            if (withInspectors)
            {
                DrawInspectors();
            }
            GUI.Deliver(new Event { type = EventType.Repaint });
            return new
            {
                playing = EditorApplication.isPlaying,
                log = _log,
                labels = GUI.Painted.Select(one => new
                {
                    text = one.Text,
                    area = new[] { one.Area.x, one.Area.y, one.Area.width, one.Area.height },
                    button = one.IsButton,
                    markup = one.Style.richText,
                }),
                tiles = World.Objects.Where(one => one.activeSelf && one.transform.Parent?.gameObject.name == "Tiles")
                    .Where(one => one.GetComponent<Camera>() is null)
                    .Where(one => one.transform.Parent.gameObject.scene == (_prefabStage ?? SceneManager.Active))
                    .Select(one => (one.name, at: one.transform.position))
                    .Select(one => new { one.name, one.at.x, one.at.y, one.at.z }),
                images = GUI.Images
                    .Select(one => new { one.Image.name, one.Area.x, one.Area.y, side = one.Area.width }),
                camera = World.Active<Camera>()
                    .Select(one => (size: one.orthographicSize, at: one.transform.position))
                    .Select(one => new { one.size, one.at.x, one.at.y })
                    .FirstOrDefault(),
            };
        }
    }
}
