using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace Sokoban.Runtime
{
    /// <summary>Draws pictures of boards side by side, and can keep them all in a camera's view.</summary>
    public sealed class LevelRenderer : MonoBehaviour
    {
        private const float Gap = 1;

        [Tooltip("Make a camera that keeps the boards in view. Without one, they are centred on this object.")]
        public bool ownCamera = true;

        [Header("Optional art: one unit wide, centred, seen along +Z")]
        [Tooltip("Drawn on every square that is not wall.")]
        public GameObject floorPrefab;

        [Tooltip("Drawn on every wall that touches the floor.")]
        public GameObject wallPrefab;

        [Tooltip("Drawn over the floor, on every goal.")]
        public GameObject goalPrefab;

        [Tooltip("A box that is not on a goal.")]
        public GameObject boxPrefab;

        [Tooltip("A box that is on a goal.")]
        public GameObject boxOnGoalPrefab;

        [Tooltip("The player.")]
        public GameObject playerPrefab;

        private IReadOnlyList<BoardPicture> _shown = Array.Empty<BoardPicture>();
        private IReadOnlyList<BoardPicture> _before = Array.Empty<BoardPicture>();
        private Dictionary<Layer, TilePool> _pools;
        private Camera _eye;
        private Vector2 _slot;
        private int _columns;
        private double _glideStart;
        private double _glideSeconds;
        private bool _gliding;
        private Level _previewed;
        private bool _edited;

        /// <summary>
        /// Holds all that is drawn. It follows this object without being its child, or else a
        /// duplicate of the object would carry a frozen copy of the tiles.
        /// </summary>
        internal Transform Drawing { get; private set; }

        private Vector2 Size => new(_columns * _slot.x, (_shown.Count + _columns - 1) / _columns * _slot.y);

        /// <summary>Shows these boards. A piece glides to where one move has taken it.</summary>
        public void Show(IReadOnlyList<BoardPicture> pictures, double seconds)
        {
            EndPreview();
            if (_pools == null)
            {
                CreateDrawing();
            }
            (_before, _shown) = (_shown, pictures);
            (_glideStart, _glideSeconds, _gliding) = (Time.realtimeSinceStartupAsDouble, seconds, true);
            if (_before.Count != _shown.Count || !_shown.Zip(_before, (a, b) => a.HasRoomOf(b)).All(same => same))
            {
                DrawRooms();
            }
        }

        /// <summary>Draws a level at once, outside Play, with objects that the scene neither lists nor saves.</summary>
        internal void Preview(Level level)
        {
            if (level != _previewed || _edited)
            {
                Board board = new Game(HandSession.AnyLevel, new Rules(), 1, new[] { new[] { level } }).Boards[0];
                board.BeginEpisode();
                Show(new[] { new BoardPicture(board) }, 0);
                DrawPieces(1);
                (_previewed, _edited) = (level, false);
                foreach (Transform part in Drawing.GetComponentsInChildren<Transform>(true))
                {
                    part.gameObject.hideFlags = HideFlags.HideAndDontSave;
                }
                if (gameObject.scene != SceneManager.GetActiveScene()) // Prefab Mode shows only its own scene
                {
                    SceneManager.MoveGameObjectToScene(Drawing.gameObject, gameObject.scene);
                }
            }
            FollowThisObject();
            if (_eye != null)
            {
                FitCamera(_eye.pixelWidth, _eye.pixelHeight, 0);
            }
        }

        internal void EndPreview()
        {
            if (_previewed != null)
            {
                Erase(DestroyImmediate);
            }
        }

        private void OnValidate() => _edited = true;

        private void LateUpdate()
        {
            if (_pools == null)
            {
                return;
            }
            if (_gliding)
            {
                var elapsed = Time.realtimeSinceStartupAsDouble - _glideStart;
                _gliding = elapsed < _glideSeconds;
                DrawPieces(_gliding ? Mathf.SmoothStep(0, 1, (float)(elapsed / _glideSeconds)) : 1);
            }
            FollowThisObject();
            if (_eye != null && _shown.Count > 0)
            {
                FitCamera(Screen.width, Screen.height, Overlay.PanelWidth);
            }
        }

        private void OnDisable() => Erase(Destroy);

        private void Erase(Action<UnityEngine.Object> destroy)
        {
            if (Drawing != null)
            {
                destroy(Drawing.gameObject);
            }
            (Drawing, _pools, _eye, _previewed, _shown) = (null, null, null, null, Array.Empty<BoardPicture>());
        }

        private void CreateDrawing()
        {
            var prefabs = new Dictionary<Layer, GameObject>
            {
                [Layer.Floor] = floorPrefab,
                [Layer.Wall] = wallPrefab,
                [Layer.Goal] = goalPrefab,
                [Layer.Box] = boxPrefab,
                [Layer.BoxOnGoal] = boxOnGoalPrefab,
                [Layer.Player] = playerPrefab,
            };
            Drawing = new GameObject("Tiles").transform;
            _pools = Layer.All.ToDictionary(
                layer => layer, layer => new TilePool(layer, prefabs.GetValueOrDefault(layer), Drawing));
            if (ownCamera)
            {
                _eye = new GameObject("Camera").AddComponent<Camera>();
                _eye.transform.SetParent(Drawing, false);
                _eye.orthographic = true;
                _eye.clearFlags = CameraClearFlags.SolidColor;
                _eye.backgroundColor = TileArt.Backdrop;
            }
        }

        private void FollowThisObject()
        {
            Drawing.SetPositionAndRotation(transform.position, transform.rotation);
            Drawing.localScale = transform.lossyScale;
        }

        private void DrawRooms()
        {
            _columns = (int)Math.Ceiling(Math.Sqrt(_shown.Count));
            _slot = new Vector2(
                _shown.Select(picture => picture.Width).DefaultIfEmpty().Max() + Gap,
                _shown.Select(picture => picture.Height).DefaultIfEmpty().Max() + Gap);
            for (var board = 0; board < _shown.Count; board++)
            {
                foreach (var (layer, square) in _shown[board].Room())
                {
                    _pools[layer].Place(Position(board, square));
                }
            }
            HideTheRest(Layer.Room);
        }

        private void DrawPieces(float progress)
        {
            for (var board = 0; board < _shown.Count; board++)
            {
                var now = _shown[board];
                var then = progress < 1 && board < _before.Count && now.Follows(_before[board]) ? _before[board] : now;
                foreach (var box in now.Boxes)
                {
                    var from = now.OriginOf(box, then);
                    var layer = now.HasGoal(progress < 0.5f ? from : box) ? Layer.BoxOnGoal : Layer.Box;
                    _pools[layer].Place(Vector2.Lerp(Position(board, from), Position(board, box), progress));
                }
                var player = Vector2.Lerp(Position(board, then.Player), Position(board, now.Player), progress);
                _pools[Layer.Player].Place(player);
            }
            HideTheRest(Layer.Pieces);
        }

        private void HideTheRest(Layer[] layers)
        {
            foreach (var layer in layers)
            {
                _pools[layer].HideTheRest();
            }
        }

        /// <summary>Slots run right and down, around the origin, and a board is centred in its slot.</summary>
        private Vector2 Position(int board, int square)
        {
            var picture = _shown[board];
            var x = (board % _columns + 0.5f) * _slot.x + square % picture.Width - (picture.Width - 1) / 2f;
            var y = (board / _columns + 0.5f) * _slot.y + square / picture.Width - (picture.Height - 1) / 2f;
            return new Vector2(x - Size.x / 2, Size.y / 2 - y);
        }

        /// <summary>Centres the boards in the part of the screen that the panel leaves free. All are pixels.</summary>
        private void FitCamera(float width, float height, float panel)
        {
            height = Math.Max(height, 1);
            var unitsPerPixel = Math.Max(Size.x / Math.Max(width - panel, 1), Size.y / height);
            _eye.orthographicSize = unitsPerPixel * height / 2;
            _eye.transform.localPosition = new Vector3(-panel * unitsPerPixel / 2, 0, -10);
        }
    }
}
