using System;
using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>
    /// Paints the tiles, so the project needs no imported art. A shape is a function that gives
    /// the signed distance to its edge, on a square from -0.5 to 0.5 with y upwards.
    /// </summary>
    internal sealed class TileArt
    {
        private const int Side = 192;

        private static readonly Dictionary<Layer, Sprite> Sprites = new();

        private readonly Color[] _pixels = new Color[Side * Side];

        public static Color Backdrop => Rgb(0x171B26);

        /// <summary>A sprite one unit wide. It is painted once, and shared by all that draw.</summary>
        public static Sprite Of(Layer layer)
        {
            if (!Sprites.TryGetValue(layer, out Sprite sprite) || sprite == null)
            {
                Sprites[layer] = sprite = Create(layer);
            }
            return sprite;
        }

        /// <summary>Frees the sprites, which would outlive a reload of the scripts.</summary>
        public static void Release()
        {
            foreach (Sprite sprite in Sprites.Values.Where(one => one != null))
            {
                UnityEngine.Object.DestroyImmediate(sprite.texture);
                UnityEngine.Object.DestroyImmediate(sprite);
            }
        }

        private static Sprite Create(Layer layer)
        {
            var art = new TileArt();
            art.Paint(layer);
            var texture = new Texture2D(Side, Side, TextureFormat.RGBA32, true);
            (texture.name, texture.wrapMode) = (layer.Name, TextureWrapMode.Clamp);
            texture.SetPixels(art._pixels);
            texture.Apply();
            var whole = new Rect(0, 0, Side, Side);
            var sprite = Sprite.Create(texture, whole, new Vector2(0.5f, 0.5f), Side, 0, SpriteMeshType.FullRect);
            texture.hideFlags = sprite.hideFlags = HideFlags.HideAndDontSave;
            return sprite;
        }

        private void Paint(Layer layer)
        {
            switch (layer.Name)
            {
                case nameof(Layer.Floor):
                    Fill(Rgb(0xDDD5C3), Slab(0, 0, 1, 1, 0));
                    Fill(Rgb(0xEDE7D9), Slab(0, 0, 0.485f, 0.485f, 0.04f));
                    break;
                case nameof(Layer.Wall):
                    PaintWall();
                    break;
                case nameof(Layer.Goal):
                    Fill(ColourOf(Square.Goal), Ring(Disc(0, 0, 0.25f), 0.03f));
                    Fill(ColourOf(Square.Goal), Disc(0, 0, 0.1f));
                    break;
                case nameof(Layer.Box):
                    PaintCrate(ColourOf(Square.Box), Rgb(0x9C6220));
                    Fill(Rgb(0x9C6220), Line(-0.26f, -0.26f, 0.26f, 0.26f, 0.03f));
                    Fill(Rgb(0x9C6220), Line(-0.26f, 0.26f, 0.26f, -0.26f, 0.03f));
                    break;
                case nameof(Layer.BoxOnGoal):
                    // A tick as well as a colour, for those who cannot tell green from orange.
                    PaintCrate(Rgb(0x45BD92), Rgb(0x1D7355));
                    Fill(Color.white, Line(-0.15f, 0, -0.04f, -0.12f, 0.04f));
                    Fill(Color.white, Line(-0.04f, -0.12f, 0.16f, 0.13f, 0.04f));
                    break;
                case nameof(Layer.Player):
                    PaintPlayer();
                    break;
                default:
                    // Each is smaller than the one before, so that two on one square both show.
                    var half = 0.485f - 0.03f * (layer.Tile.Plane - Tiles.Added[0].Plane);
                    Fill(ColourOf(layer.Tile.Square), Slab(0, 0, half, half, 0.04f));
                    break;
            }
        }

        private void PaintWall()
        {
            Fill(Rgb(0x323A4F), Slab(0, 0, 1, 1, 0));
            foreach (var (x, y) in new[] { (0f, 0.25f), (-0.5f, -0.25f), (0.5f, -0.25f) })
            {
                Fill(Rgb(0x66738F), Slab(x, y, 0.475f, 0.225f, 0.04f));
                Fill(ColourOf(Square.Wall), Slab(x, y - 0.015f, 0.475f, 0.21f, 0.04f));
            }
        }

        private void PaintCrate(Color face, Color edge)
        {
            Fill(new Color(0, 0, 0, 0.3f), Slab(0.015f, -0.035f, 0.39f, 0.39f, 0.09f), 0.07f);
            Fill(edge, Slab(0, 0, 0.4f, 0.4f, 0.08f));
            Fill(face, Slab(0, 0, 0.37f, 0.37f, 0.055f));
            Fill(edge, Ring(Slab(0, 0, 0.28f, 0.28f, 0.02f), 0.016f));
        }

        private void PaintPlayer()
        {
            Fill(new Color(0, 0, 0, 0.3f), Disc(0.015f, -0.04f, 0.34f), 0.08f);
            Fill(Rgb(0x1F4FA3), Disc(0, 0, 0.35f));
            Fill(ColourOf(Square.Player), Disc(0, 0.008f, 0.32f));
            foreach (var x in new[] { -0.115f, 0.115f })
            {
                Fill(Color.white, Disc(x, 0.07f, 0.085f));
                Fill(Backdrop, Disc(x, 0.06f, 0.042f));
            }
            var mouth = Ring(Disc(0, -0.02f, 0.14f), 0.018f);
            Fill(Color.white, (x, y) => Math.Max(mouth(x, y), y + 0.095f));
        }

        /// <summary>Lays a colour over what is there, fading out across the shape's edge.</summary>
        private void Fill(Color colour, Func<float, float, float> shape, float fade = 1.5f / Side)
        {
            for (var i = 0; i < _pixels.Length; i++)
            {
                var distance = shape((i % Side + 0.5f) / Side - 0.5f, (i / Side + 0.5f) / Side - 0.5f);
                var cover = colour.a * Mathf.Clamp01(0.5f - distance / fade);
                var alpha = cover + _pixels[i].a * (1 - cover);
                // Clear pixels take the colour too, or filtering would give shapes a dark fringe.
                _pixels[i] = Color.Lerp(_pixels[i], colour, alpha > 0 ? cover / alpha : 1);
                _pixels[i].a = alpha;
            }
        }

        private static Func<float, float, float> Disc(float centreX, float centreY, float radius) =>
            (x, y) => Length(x - centreX, y - centreY) - radius;

        private static Func<float, float, float> Ring(Func<float, float, float> shape, float halfWidth) =>
            (x, y) => Math.Abs(shape(x, y)) - halfWidth;

        private static Func<float, float, float> Slab(
            float centreX, float centreY, float halfWidth, float halfHeight, float corner) => (x, y) =>
        {
            var across = Math.Abs(x - centreX) - halfWidth + corner;
            var up = Math.Abs(y - centreY) - halfHeight + corner;
            var inside = Math.Min(Math.Max(across, up), 0);
            return Length(Math.Max(across, 0), Math.Max(up, 0)) + inside - corner;
        };

        private static Func<float, float, float> Line(
            float fromX, float fromY, float toX, float toY, float halfWidth) => (x, y) =>
        {
            var (dx, dy) = (toX - fromX, toY - fromY);
            var along = Mathf.Clamp01(((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy));
            return Length(x - fromX - along * dx, y - fromY - along * dy) - halfWidth;
        };

        private static float Length(float x, float y) => Mathf.Sqrt(x * x + y * y);

        private static Color ColourOf(Square square) =>
            Rgb(Convert.ToInt32(Tiles.All.First(tile => tile.Square == square).Colour.Substring(1), 16));

        private static Color Rgb(int hex) =>
            new Color((hex >> 16) / 255f, (hex >> 8 & 255) / 255f, (hex & 255) / 255f, 1);
    }
}
