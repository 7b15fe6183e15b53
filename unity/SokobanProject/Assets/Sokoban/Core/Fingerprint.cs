using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;

namespace Sokoban.Core
{
    /// <summary>
    /// Names a game by the CRC-32 of the sources of its rules. Python works out the same number from a
    /// checkout, and reads the two constants below from this file.
    /// </summary>
    public static class Fingerprint
    {
        /// <summary>
        /// The rules that Python's mirror and solvers are proved equal to. Set it anew only if you
        /// have changed them to match, and then run `sokoban verify`. Otherwise Python would play
        /// and solve the classic game in place of yours.
        /// </summary>
        public const string Classic = "d26f008e";

        /// <summary>Every other source in Core counts as rules, so a new file makes the game custom.</summary>
        private static readonly string[] NotRules =
        {
            "Bridge.cs", "DirectLink.cs", "Fingerprint.cs", "LevelDraft.cs", "LevelNames.cs", "LevelReader.cs",
            "Parameters.cs", "PlayerOptions.cs", "Queries.cs", "Search.cs", "StateTable.cs", "Statistics.cs",
            "StepReport.cs",
        };

        /// <summary>The fingerprint of the rules that are running.</summary>
        public static string Current { get; private set; } = "unknown";

        /// <summary>False until the host has called <see cref="Identify"/>, which is slower but never wrong.</summary>
        public static bool IsClassic { get; private set; }

        /// <summary>A host calls this first, with the fingerprint of the sources that it was compiled from.</summary>
        public static void Identify(string fingerprint) => (Current, IsClassic) = (fingerprint, fingerprint == Classic);

        /// <summary>The fingerprint of the sources under the Core folder.</summary>
        public static string OfFolder(string folder) => Of(
            Directory.GetFiles(folder, "*.cs", SearchOption.AllDirectories)
                .Select(file => Path.GetRelativePath(folder, file)),
            name => File.OpenRead(Path.Combine(folder, name)));

        /// <summary>Line endings and byte order marks make no difference.</summary>
        /// <param name="names">The sources' paths from the Core folder.</param>
        public static string Of(IEnumerable<string> names, Func<string, Stream> open)
        {
            var text = new StringBuilder();
            foreach (string name in names.Except(NotRules).OrderBy(WithSlashes, StringComparer.Ordinal))
            {
                using var reader = new StreamReader(open(name));
                text.Append($"{WithSlashes(name)}\n{reader.ReadToEnd().Replace("\r\n", "\n").Replace('\r', '\n')}\n");
            }
            return Crc32(Encoding.UTF8.GetBytes(text.ToString())).ToString("x8", CultureInfo.InvariantCulture);
        }

        // .NET's own digests need OpenSSL on Linux, which a copied player may not find.
        private static uint Crc32(byte[] bytes)
        {
            uint crc = uint.MaxValue;
            foreach (byte next in bytes)
            {
                crc ^= next;
                for (int bit = 0; bit < 8; bit++)
                {
                    crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
                }
            }
            return ~crc;
        }

        private static string WithSlashes(string path) => path.Replace('\\', '/');
    }
}
