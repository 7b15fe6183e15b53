using System;
using System.Runtime.InteropServices;

namespace Sokoban.Core
{
    public enum ViewKind
    {
        /// <summary>The whole level, padded with wall on the right and below.</summary>
        Board,

        /// <summary>A square centred on the player, with wall outside the level.</summary>
        Window,
    }

    /// <summary>How an observation is declared to ML-Agents. Its numbers and their order are the same.</summary>
    public enum SensorKind
    {
        /// <summary>One flat list, of <see cref="View.Inputs"/> numbers.</summary>
        Vector,

        /// <summary>A visual observation shaped (planes, height, width), for convolutional encoders.</summary>
        Grid,
    }

    /// <summary>The shapes of a game's observations and actions, which a model must match.</summary>
    public sealed class View
    {
        public const int StayAction = 4;

        /// <summary>One for each tile.</summary>
        public static readonly int Planes = Tiles.All.Count;

        public View(ViewKind kind, int height, int width, bool stay)
        {
            if (Math.Min(height, width) < 3 || Math.Max(height, width) > Level.MaxSide)
            {
                throw new SokobanException(
                    $"A view's sides are 3 to {Level.MaxSide}, not {height}x{width}.");
            }
            if (kind == ViewKind.Window && (height != width || height % 2 == 0))
            {
                throw new SokobanException(
                    "A window is centred on the player, so its size is one odd number.");
            }
            (Kind, Height, Width, Stay) = (kind, height, width, stay);
        }

        public ViewKind Kind { get; }
        public int Height { get; }
        public int Width { get; }
        public bool Stay { get; }
        public int Inputs => Planes * Height * Width;
        public int Actions => Stay ? 5 : 4;

        /// <summary>Whether a level of this shape can be shown.</summary>
        public bool Fits(int height, int width) =>
            Kind == ViewKind.Window || (height <= Height && width <= Width);

        /// <summary>The shape of one observation, which is a model's obs_0 without the batch.</summary>
        public int[] Shape(SensorKind sensor) =>
            sensor == SensorKind.Grid ? new[] { Planes, Height, Width } : new[] { Inputs };

        public override string ToString() =>
            $"{Height}x{Width} {Kind.ToString().ToLowerInvariant()} view with {Actions} actions";

        /// <summary>Writes each tile's plane as zeros and ones.</summary>
        internal void Observe(GridManager grid, Span<byte> planes)
        {
            ReadOnlySpan<byte> squares = MemoryMarshal.AsBytes(grid.Squares);
            if (Kind == ViewKind.Window || grid.Height != Height || grid.Width != Width)
            {
                // The last plane is written last, so until then it can hold the squares.
                Span<byte> shown = planes.Slice((Planes - 1) * Height * Width);
                Crop(grid, squares, shown);
                squares = shown;
            }
            for (int plane = 0; plane < Planes; plane++)
            {
                WritePlane(squares, plane, planes.Slice(plane * squares.Length, squares.Length));
            }
        }

        /// <summary>Copies the squares that are in view, with wall wherever there are none.</summary>
        private void Crop(GridManager grid, ReadOnlySpan<byte> squares, Span<byte> shown)
        {
            int top = Kind == ViewKind.Window ? grid.Player / grid.Width - Height / 2 : 0;
            int left = Kind == ViewKind.Window ? grid.Player % grid.Width - Width / 2 : 0;
            int first = Math.Max(left, 0), columns = Math.Min(left + Width, grid.Width) - first;
            shown.Fill((byte)Square.Wall);
            for (int row = Math.Max(top, 0); row < Math.Min(top + Height, grid.Height); row++)
            {
                squares.Slice(row * grid.Width + first, columns)
                    .CopyTo(shown.Slice((row - top) * Width + first - left));
            }
        }

        /// <summary>Plane p holds bit p of each square. Eight squares go at a time.</summary>
        private static void WritePlane(ReadOnlySpan<byte> squares, int plane, Span<byte> bits)
        {
            const ulong LowestBits = 0x0101010101010101;
            ReadOnlySpan<ulong> eights = MemoryMarshal.Cast<byte, ulong>(squares);
            Span<ulong> eightBits = MemoryMarshal.Cast<byte, ulong>(bits);
            for (int index = 0; index < eights.Length; index++)
            {
                eightBits[index] = (eights[index] >> plane) & LowestBits;
            }
            for (int square = eights.Length * sizeof(ulong); square < squares.Length; square++)
            {
                bits[square] = (byte)((squares[square] >> plane) & 1);
            }
        }
    }
}
