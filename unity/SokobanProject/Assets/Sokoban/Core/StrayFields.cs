using System;
using System.Collections;
using System.Linq;
using System.Reflection;

namespace Sokoban.Core
{
    /// <summary>
    /// Stops a rule that keeps its state in a field of <see cref="GridManager"/>. The search and
    /// undo could not restore that field, and would give wrong answers.
    /// </summary>
    internal static class StrayFields
    {
        private static readonly FieldInfo[] Fields = typeof(GridManager)
            .GetFields(BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly
                | BindingFlags.Public | BindingFlags.NonPublic)
            .Where(field => !field.IsLiteral)
            .ToArray();

        public static object[] Read(Position grid) => Fields.Length == 0 ? null : Values(grid);

        public static void CheckUnchanged(Position grid, object[] before)
        {
            for (int index = 0; index < Fields.Length; index++)
            {
                if (!StructuralComparisons.StructuralEqualityComparer.Equals(before[index], Value(grid, Fields[index])))
                {
                    throw new SokobanException($"A move changed the field {Fields[index].Name} of GridManager, "
                        + "which the search and undo cannot restore. "
                        + "Make it a field of RuleState, or a local variable.");
                }
            }
        }

        private static object[] Values(Position grid) => Array.ConvertAll(Fields, field => Value(grid, field));

        private static object Value(Position grid, FieldInfo field) =>
            field.GetValue(grid) is IEnumerable items ? items.Cast<object>().ToArray() : field.GetValue(grid);
    }
}
