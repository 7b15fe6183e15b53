using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;

namespace Sokoban.Headless.Protocol
{
    /// <summary>ML-Agents' environment parameters: constants, or samplers that draw at each read.</summary>
    public sealed class EnvironmentParameters
    {
        public static readonly Guid ChannelId = new("534c891e-810f-11ea-a9d0-822485860400");

        private readonly Dictionary<string, Func<float>> _values = new();

        public IList<string> Keys() => _values.Keys.ToList();

        public float GetWithDefault(string key, float otherwise) =>
            _values.TryGetValue(key, out Func<float> value) ? value() : otherwise;

        public void Receive(byte[] payload)
        {
            using var reader = new BinaryReader(new MemoryStream(payload));
            try
            {
                string key = Encoding.ASCII.GetString(reader.ReadBytes(ReadCount(reader)));
                _values[key] = reader.ReadInt32() == 0 ? Constant(reader.ReadSingle()) : ReadSampler(reader);
            }
            catch (EndOfStreamException)
            {
                throw new InvalidDataException("An environment parameter is cut short.");
            }
        }

        private static int ReadCount(BinaryReader reader)
        {
            int count = reader.ReadInt32();
            return count >= 0 && count <= reader.BaseStream.Length ? count : throw new EndOfStreamException();
        }

        private static Func<float> ReadSampler(BinaryReader reader)
        {
            var random = new Random(reader.ReadInt32());
            (float, float) ReadPair() => (reader.ReadSingle(), reader.ReadSingle());
            return reader.ReadInt32() switch
            {
                0 => Uniform(random, new[] { ReadPair() }),
                1 => Gaussian(random, reader.ReadSingle(), reader.ReadSingle()),
                2 => Uniform(random, Enumerable.Range(0, ReadCount(reader) / 2).Select(_ => ReadPair()).ToArray()),
                _ => throw new InvalidDataException("An environment parameter has an unknown sampler."),
            };
        }

        private static Func<float> Constant(float value) => () => value;

        /// <summary>Uniform over the ranges laid end to end.</summary>
        private static Func<float> Uniform(Random random, (float Low, float High)[] ranges) => () =>
        {
            double left = random.NextDouble() * ranges.Sum(range => (double)range.High - range.Low);
            foreach ((float low, float high) in ranges)
            {
                if (left <= (double)high - low)
                {
                    return (float)(low + left);
                }
                left -= (double)high - low;
            }
            return ranges.LastOrDefault().High;
        };

        // The Box-Muller transform.
        private static Func<float> Gaussian(Random random, float mean, float deviation) => () =>
        {
            double radius = Math.Sqrt(-2 * Math.Log(1 - random.NextDouble()));
            return (float)(mean + deviation * radius * Math.Cos(2 * Math.PI * random.NextDouble()));
        };
    }
}
