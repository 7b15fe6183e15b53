using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Sokoban.Core;
using Sokoban.Runtime;
using UnityEditor;
using UnityEngine;

namespace Sokoban.Editor
{
    /// <summary>Paints, checks, plays and saves a level. The logic is in <see cref="LevelDraft"/>.</summary>
    internal sealed class LevelEditorWindow : EditorWindow
    {
        private const float Margin = 6;
        private const float RowHeight = 22;
        private const int NewSide = 7;

        private static readonly Square[] Brushes = new[] { Square.Wall, Square.Floor }
            .Concat(Tiles.All.Skip(1).Select(tile => tile.Square)).ToArray();

        private static readonly string[] ToolNames = Brushes.Select(brush => brush.ToString()).Append("Play").ToArray();

        private readonly List<Direction> _moves = new();

        // These are what Undo restores, and what outlives a reload of the scripts.
        [SerializeField] private string _drawing = LevelDraft.Room(NewSide, NewSide).Drawing;
        [SerializeField] private string _title = "My level";
        [SerializeField] private string _file = "";
        [SerializeField] private int _levelInFile;

        private int _tool;
        private string _news = "";
        private bool _newsIsBad;

        private LevelDraft Draft => new(_drawing);

        [MenuItem("Sokoban/Level Editor")]
        private static void Open() => GetWindow<LevelEditorWindow>("Level Editor").minSize = new Vector2(480, 400);

        private void OnEnable() => Undo.undoRedoPerformed += Refresh;

        private void OnDisable() => Undo.undoRedoPerformed -= Refresh;

        private void OnGUI()
        {
            DrawFileButtons();
            DrawNameAndSize();
            int tool = GUI.Toolbar(Cell(2, 0, 1), _tool, ToolNames);
            if (tool != _tool)
            {
                (_tool, GUIUtility.keyboardControl) = (tool, 0); // or the name's field would keep the keys
                Refresh();
            }

            string problem = Draft.Problem();
            Board board = problem == null ? Draft.Play(_moves) : null;
            bool playing = _tool == Brushes.Length && board != null;
            Rect status = Cell(3, 0, 1);
            status.height *= 2;
            bool bad = _news != "" ? _newsIsBad : board == null || board.IsDeadlocked;
            string text = _news != "" ? _news : problem ?? Verdict(board, playing);
            EditorGUI.HelpBox(status, text, bad ? MessageType.Warning : MessageType.Info);

            float top = status.y + status.height + Margin;
            var canvas = new LevelCanvas(
                new Rect(Margin, top, status.width, position.height - top - Margin),
                playing ? LevelDraft.Of(board.Grid) : Draft);
            canvas.Draw();
            if (playing)
            {
                TakeKey(Event.current, board);
            }
            else if (_tool < Brushes.Length)
            {
                TakeStroke(Event.current, canvas);
            }
        }

        private static string Verdict(Board board, bool playing) =>
            board.Ending == Ending.Solved ? $"Solved in {board.Steps} moves and {board.Pushes} pushes. R restarts."
            : board.IsDeadlocked ? playing && board.Steps > 0
                ? "Deadlocked. Z undoes, and R restarts."
                : "The form is right, but a box is stuck from the start."
            : playing ? $"{board.Steps} moves. The arrows or W A S D move, Z undoes, and R restarts."
            : "The form is right. Play it, or save it and run `sokoban solve`, to see if it can be solved.";

        private void DrawFileButtons()
        {
            (string Text, Action Press)[] buttons =
            {
                ("New", () => Change(LevelDraft.Room(NewSide, NewSide))),
                ("Open", () => WithFile(ChooseFile("Open levels"), file => Load(file, 0))),
                ("Previous", () => Browse(-1)),
                ("Next", () => Browse(1)),
                ("Save As", () => Save(NameFile(), Draft.SaveAs)),
                ("Add to File", () => Save(ChooseFile("Add the level to a collection"), Draft.AddTo)),
            };
            for (int button = 0; button < buttons.Length; button++)
            {
                if (GUI.Button(Cell(0, button, buttons.Length), buttons[button].Text))
                {
                    GUIUtility.keyboardControl = 0;
                    buttons[button].Press();
                }
            }
        }

        private void DrawNameAndSize()
        {
            EditorGUIUtility.labelWidth = 48;
            string named = EditorGUI.TextField(Cell(1, 0, 2), "Name", _title);
            int height = EditorGUI.DelayedIntField(Cell(1, 2, 4), "Height", Draft.Height);
            int width = EditorGUI.DelayedIntField(Cell(1, 3, 4), "Width", Draft.Width);
            if (named != _title || height != Draft.Height || width != Draft.Width)
            {
                Change(Draft.Resized(height, width));
                _title = named;
            }
        }

        /// <summary>One of the equal cells in a row of controls.</summary>
        private Rect Cell(int row, int column, int columns)
        {
            float pitch = (position.width - Margin) / columns;
            return new Rect(Margin + column * pitch, Margin + row * (RowHeight + Margin), pitch - Margin, RowHeight);
        }

        private void TakeStroke(Event mouse, LevelCanvas canvas)
        {
            if (mouse.type is EventType.MouseDown or EventType.MouseDrag
                && canvas.SquareAt(mouse.mousePosition) is (int row, int column))
            {
                GUIUtility.keyboardControl = 0;
                Change(Draft.Painted(row, column, mouse.button == 1 ? Square.Floor : Brushes[_tool]));
                mouse.Use();
            }
        }

        private void TakeKey(Event key, Board board)
        {
            if (key.type != EventType.KeyDown || GUIUtility.keyboardControl != 0 || EditorGUI.actionKey)
            {
                return;
            }
            if (GridInputController.DirectionOf(key.keyCode) is Direction direction)
            {
                _moves.Add(direction);
                KeepMoves(Draft.Play(_moves).Steps); // all but one that did not count
            }
            else if (key.keyCode is KeyCode.Z or KeyCode.R)
            {
                KeepMoves(key.keyCode == KeyCode.Z ? Math.Max(board.Steps - 1, 0) : 0);
            }
            else
            {
                return;
            }
            key.Use();
        }

        private void KeepMoves(int count)
        {
            _moves.RemoveRange(count, _moves.Count - count);
            _news = "";
            Repaint();
        }

        private void Refresh() => KeepMoves(0);

        private void Change(LevelDraft draft)
        {
            Undo.RecordObject(this, "Edit Level");
            _drawing = draft.Drawing;
            Refresh();
        }

        private static string NameFile() =>
            EditorUtility.SaveFilePanel("Save the level", ProjectFiles.LevelsFolder, "mine", "txt");

        private static string ChooseFile(string why) => EditorUtility.OpenFilePanel(why, ProjectFiles.LevelsFolder, "");

        private void Browse(int by)
        {
            (_news, _newsIsBad) = ("Open a file first, to go through its levels.", false);
            WithFile(_file, file => Load(file, _levelInFile + by));
        }

        private void Load(string file, int index)
        {
            IReadOnlyList<Level> levels = ProjectFiles.ReadLevels(file);
            index = (index + levels.Count) % levels.Count;
            Change(LevelDraft.Of(levels[index]));
            (_title, _file, _levelInFile) = (levels[index].Name, file, index);
            (_news, _newsIsBad) = ($"Level {index + 1} of {levels.Count} in {Path.GetFileName(file)}.", false);
        }

        private void Save(string chosen, Action<string, string> write) => WithFile(chosen, file =>
        {
            write(file, _title);
            AssetDatabase.Refresh();
            (_news, _newsIsBad) = ($"Saved in {file}.", false);
        });

        /// <param name="file">Empty when a dialog was cancelled, or nothing is open.</param>
        private void WithFile(string file, Action<string> work)
        {
            try
            {
                if (file != "")
                {
                    work(file);
                }
            }
            catch (Exception error) when (Launch.IsMistake(error))
            {
                (_news, _newsIsBad) = (error.Message, true);
            }
        }
    }
}
