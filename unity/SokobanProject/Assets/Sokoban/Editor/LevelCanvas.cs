using System;
using Sokoban.Core;
using Sokoban.Runtime;
using UnityEngine;

namespace Sokoban.Editor
{
    /// <summary>A draft drawn in the middle of part of a window, with the game's own tiles.</summary>
    internal sealed class LevelCanvas
    {
        private const float LargestSquare = 64;

        private readonly LevelDraft _draft;
        private readonly float _side, _left, _top;

        public LevelCanvas(Rect area, LevelDraft draft)
        {
            _draft = draft;
            float fitting = Math.Min(area.width / draft.Width, area.height / draft.Height);
            _side = Math.Clamp((int)fitting, 1, LargestSquare);
            _left = (int)(area.x + (area.width - _side * draft.Width) / 2);
            _top = (int)(area.y + (area.height - _side * draft.Height) / 2);
        }

        public void Draw()
        {
            for (int row = 0; row < _draft.Height; row++)
            {
                for (int column = 0; column < _draft.Width; column++)
                {
                    Draw(new Rect(_left + column * _side, _top + row * _side, _side, _side), _draft[row, column]);
                }
            }
        }

        public (int Row, int Column)? SquareAt(Vector2 point)
        {
            (float row, float column) = ((point.y - _top) / _side, (point.x - _left) / _side);
            return row >= 0 && row < _draft.Height && column >= 0 && column < _draft.Width
                ? ((int)row, (int)column)
                : null;
        }

        private static void Draw(Rect area, Square square)
        {
            foreach (Layer layer in Layer.Of(square))
            {
                GUI.DrawTexture(area, TileArt.Of(layer).texture);
            }
        }
    }
}
