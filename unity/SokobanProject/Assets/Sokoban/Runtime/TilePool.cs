using System.Collections.Generic;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>The objects that show one kind of tile, reused from one drawing to the next.</summary>
    internal sealed class TilePool
    {
        private readonly List<GameObject> _objects = new();
        private readonly Layer _layer;
        private readonly int _order;
        private readonly GameObject _prefab;
        private readonly Transform _parent;
        private int _placed;

        public TilePool(Layer layer, GameObject prefab, Transform parent)
        {
            (_layer, _order, _prefab, _parent) = (layer, System.Array.IndexOf(Layer.All, layer), prefab, parent);
        }

        public void Place(Vector2 position)
        {
            if (_placed == _objects.Count)
            {
                _objects.Add(Create());
            }
            var next = _objects[_placed++];
            next.transform.localPosition = new Vector3(position.x, position.y, -0.1f * _order);
            next.SetActive(true);
        }

        /// <summary>Ends a drawing: hides whatever it did not place.</summary>
        public void HideTheRest()
        {
            for (var i = _placed; i < _objects.Count; i++)
            {
                _objects[i].SetActive(false);
            }
            _placed = 0;
        }

        private GameObject Create()
        {
            if (_prefab != null)
            {
                return Object.Instantiate(_prefab, _parent);
            }
            var created = new GameObject(_layer.Name);
            created.transform.SetParent(_parent, false);
            // It keeps the default material, so a build has no shader of ours to strip.
            var renderer = created.AddComponent<SpriteRenderer>();
            renderer.sprite = TileArt.Of(_layer);
            renderer.sortingOrder = _order + 1 - Layer.All.Length;
            return created;
        }
    }
}
