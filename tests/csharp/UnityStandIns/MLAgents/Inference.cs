using System.Collections.Generic;
using UnityEngine;

namespace Unity.InferenceEngine
{
    public class ModelAsset : ScriptableObject
    {
        internal string File { get; set; }
    }

    public struct DynamicTensorShape
    {
        internal int[] Sizes;

        public int[] ToIntArray() => Sizes;
    }

    public class Model
    {
        public List<Input> inputs = new List<Input>();
        public List<Output> outputs = new List<Output>();

        /// <summary>What the model gives as its version_number.</summary>
        internal int ApiVersion { get; set; }

        public struct Input
        {
            public string name;
            public DynamicTensorShape shape;
        }

        public struct Output
        {
            public string name;
        }
    }

    public static class ModelLoader
    {
        internal static IModelRuntime Runtime { get; set; }

        public static Model Load(ModelAsset modelAsset) => Runtime.Describe(modelAsset.File);
    }

    /// <summary>Whatever really opens and runs an ONNX file.</summary>
    internal interface IModelRuntime
    {
        Model Describe(string file);

        /// <summary>A null memory stands for zeros, and is what a model without memory gives back.</summary>
        (int Action, float[] Memory) Choose(
            string file, float[] observation, int[] shape, bool[] forbidden, float[] memory, bool deterministic);
    }
}
