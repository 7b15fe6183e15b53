using System;

namespace Sokoban.Core
{
    /// <summary>
    /// What a square holds, and the table of tiles: each has its letter, colour and name here, and
    /// bit n is plane n of an observation. To add a tile, add a line with the next power of two.
    /// </summary>
    [Flags]
    public enum Square : byte
    {
        Floor = 0,
        [Tile("#", "#535f7a")] Wall = 1,
        [Tile(".", "#2e9e78")] Goal = 2,
        [Tile("$", "#e6a34c")] Box = 4,
        [Tile("@", "#4285f0")] Player = 8,
    }
}
