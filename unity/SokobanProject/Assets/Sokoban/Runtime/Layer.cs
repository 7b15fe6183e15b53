using System.Collections.Generic;
using System.Linq;
using Sokoban.Core;

namespace Sokoban.Runtime
{
    /// <summary>Something that can be drawn on a square. Each tile that Core adds gets one.</summary>
    public sealed class Layer
    {
        public static readonly Layer Floor = new("Floor");
        public static readonly Layer Wall = new("Wall");
        public static readonly Layer Goal = new("Goal");
        public static readonly Layer Box = new("Box");
        public static readonly Layer BoxOnGoal = new("BoxOnGoal");
        public static readonly Layer Player = new("Player");

        private static readonly Layer[] Added = Tiles.Added.Select(tile => new Layer(tile.Name, tile)).ToArray();

        /// <summary>The layers that never glide, from the back to the front.</summary>
        public static readonly Layer[] Room = new[] { Floor, Wall }.Concat(Added).Append(Goal).ToArray();

        /// <summary>Those in front of them.</summary>
        public static readonly Layer[] Pieces = { Box, BoxOnGoal, Player };

        public static readonly Layer[] All = Room.Concat(Pieces).ToArray();

        private Layer(string name, Tile tile = null)
        {
            (Name, Tile) = (name, tile);
        }

        public string Name { get; }

        /// <summary>The added tile that it shows, or null.</summary>
        public Tile Tile { get; }

        /// <summary>What shows a square, from the back to the front.</summary>
        public static IEnumerable<Layer> Of(Square square)
        {
            bool Has(Square contents) => (square & contents) != 0;

            yield return Has(Square.Wall) ? Wall : Floor;
            foreach (Layer layer in Added.Where(layer => Has(layer.Tile.Square)))
            {
                yield return layer;
            }
            if (Has(Square.Goal))
            {
                yield return Goal;
            }
            if (Has(Square.Box))
            {
                yield return Has(Square.Goal) ? BoxOnGoal : Box;
            }
            if (Has(Square.Player))
            {
                yield return Player;
            }
        }
    }
}
