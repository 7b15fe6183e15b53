using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine.SceneManagement;

namespace UnityEngine
{
    public enum HideFlags { None, HideAndDontSave }

    public class Object
    {
        private string _name;

        public string name
        {
            get => this is Component part ? part.gameObject.name : _name;
            set => _name = value;
        }

        public HideFlags hideFlags { get; set; }

        internal bool Destroyed { get; set; }

        // As in Unity, a destroyed object equals null.
        public static bool operator ==(Object a, Object b) =>
            ReferenceEquals(a?.Destroyed == false ? a : null, b?.Destroyed == false ? b : null);

        public static bool operator !=(Object a, Object b) => !(a == b);

        public override bool Equals(object other) => ReferenceEquals(this, other);

        public override int GetHashCode() => base.GetHashCode();

        public static void Destroy(Object obj) => World.Doomed.Add(
            Application.isPlaying ? obj : throw new InvalidOperationException("Use DestroyImmediate outside Play."));

        public static void DestroyImmediate(Object obj) => World.Destroy(obj);

        public static T Instantiate<T>(T original, Transform parent) where T : Object =>
            Clone(original, copy => copy.SetParent(parent, false));

        public static T Instantiate<T>(T original, Vector3 position, Quaternion rotation) where T : Object =>
            Clone(original, copy => copy.SetPositionAndRotation(position, rotation));

        private static T Clone<T>(T original, Action<Transform> place) where T : Object
        {
            GameObject clone = Serialized.InactiveCopy(original as GameObject);
            clone.name += "(Clone)";
            place(clone.transform);
            clone.SetActive(true);
            return clone as T;
        }
    }

    public class ScriptableObject : Object
    {
        public static T CreateInstance<T>() where T : ScriptableObject => (T)Activator.CreateInstance(typeof(T), true);
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }

        public Transform transform => gameObject.transform;

        public T GetComponent<T>() => gameObject.GetComponent<T>();

        public bool TryGetComponent<T>(out T component) => (component = GetComponent<T>()) != null;

        public T[] GetComponentsInChildren<T>(bool includeInactive) => gameObject.GetComponents<T>()
            .Concat(transform.Children.Where(child => includeInactive || child.gameObject.activeSelf)
                .SelectMany(child => child.GetComponentsInChildren<T>(includeInactive)))
            .ToArray();
    }

    /// <summary>Only moves. Turning and scaling are kept, but change no position.</summary>
    public class Transform : Component
    {
        public Vector3 localPosition { get; set; }

        public Vector3 localScale { get; set; } = new(1, 1, 1);

        public Vector3 lossyScale => localScale;

        public Quaternion rotation { get; set; }

        public Vector3 position
        {
            get => Moved(localPosition, 1);
            set => localPosition = Moved(value, -1);
        }

        internal Transform Parent { get; private set; }

        internal List<Transform> Children { get; } = new();

        public void SetParent(Transform parent, bool worldPositionStays) => (Parent = parent).Children.Add(this);

        public void SetPositionAndRotation(Vector3 position, Quaternion rotation) =>
            (this.position, this.rotation) = (position, rotation);

        private Vector3 Moved(Vector3 point, float sign)
        {
            Vector3 origin = Parent?.position ?? default;
            return new Vector3(point.x + sign * origin.x, point.y + sign * origin.y, point.z + sign * origin.z);
        }
    }

    public class Behaviour : Component
    {
        private bool _enabled = true;

        public bool enabled
        {
            get => _enabled;
            set
            {
                _enabled = value;
                (this as MonoBehaviour)?.CatchUp();
            }
        }
    }

    public class MonoBehaviour : Behaviour
    {
        private bool _awoken;

        /// <summary>Whether it has had OnEnable, and no OnDisable since.</summary>
        internal bool Running { get; private set; }

        internal bool Started { get; set; }

        /// <summary>Sends the messages that a change to its object or its tick box calls for.</summary>
        internal void CatchUp()
        {
            bool allowed = Application.isPlaying || GetType().IsDefined(typeof(ExecuteAlways), false);
            bool running = allowed && enabled && gameObject.activeSelf;
            if (running && !_awoken)
            {
                _awoken = true;
                World.Send(this, "Awake");
            }
            if (running != Running)
            {
                Running = running;
                World.Send(this, running ? "OnEnable" : "OnDisable");
            }
        }

        internal void Die()
        {
            if (_awoken)
            {
                World.Send(this, "OnDestroy");
            }
        }
    }

    public sealed class GameObject : Object
    {
        private Scene? _scene;

        public GameObject(string name)
        {
            this.name = name;
            Components.Add(transform = new Transform { gameObject = this });
            World.Objects.Add(this);
        }

        public Transform transform { get; }

        public Scene scene
        {
            get => _scene ?? SceneManager.Active;
            internal set => _scene = value;
        }

        public bool activeSelf { get; private set; } = true;

        internal List<Component> Components { get; } = new();

        public T AddComponent<T>() where T : Component => (T)Add(typeof(T));

        public T GetComponent<T>() => Components.OfType<T>().FirstOrDefault();

        public T[] GetComponents<T>() => Components.OfType<T>().ToArray();

        public void SetActive(bool value)
        {
            activeSelf = value;
            Array.ForEach(GetComponents<MonoBehaviour>(), script => script.CatchUp());
        }

        internal Component Add(Type type)
        {
            var component = (Component)Activator.CreateInstance(type);
            component.gameObject = this;
            Components.Add(component);
            (component as MonoBehaviour)?.CatchUp();
            return component;
        }
    }
}
