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
        private const float SolutionButtonWidth = 100;
        private const int NewSide = 7;
        private const double SecondsPerMove = 0.25;

        private static readonly Square[] Brushes = new[] { Square.Wall, Square.Floor }
            .Concat(Tiles.All.Skip(1).Select(tile => tile.Square)).ToArray();

        private static readonly string[] ToolNames = Brushes.Select(brush => brush.ToString()).Append("Play").ToArray();

        private readonly List<Direction> _moves = new();
        private readonly Queue<Direction> _solutionToShow = new();

        // These are what Undo restores, and what outlives a reload of the scripts.
        [SerializeField] private string _drawing = LevelDraft.Room(NewSide, NewSide).Drawing;
        [SerializeField] private string _title = "My level";
        [SerializeField] private string _file = "";
        [SerializeField] private int _levelInFile;

        private int _tool;
        private string _news = "";
        private bool _newsIsBad;
        private LevelCheck _check;
        private bool _awaitsCheck;
        private double _nextMoveTime;

        private LevelDraft Draft => new(_drawing);

        [MenuItem("Sokoban/Level Editor")]
        private static void Open() => GetWindow<LevelEditorWindow>("Level Editor").minSize = new Vector2(480, 400);

        private void OnEnable() => Undo.undoRedoPerformed += Refresh;

        private void OnDisable() => Undo.undoRedoPerformed -= Refresh;

        private void Update()
        {
            if (_awaitsCheck && _check.IsDone)
            {
                _awaitsCheck = false;
                Repaint();
            }
            if (_solutionToShow.Count > 0 && Time.realtimeSinceStartupAsDouble >= _nextMoveTime)
            {
                _moves.Add(_solutionToShow.Dequeue());
                _nextMoveTime = Time.realtimeSinceStartupAsDouble + SecondsPerMove;
                Repaint();
            }
        }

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
            DrawStatus(status, problem, board, playing);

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

        private static string Progress(Board board) =>
            board.Ending == Ending.Solved ? $"Solved in {board.Steps} moves and {board.Pushes} pushes. R restarts."
            : board.IsDeadlocked ? "Deadlocked. Z undoes, and R restarts."
            : $"{board.Steps} moves. The arrows or W A S D move, Z undoes, and R restarts.";

        private void DrawStatus(Rect area, string problem, Board board, bool playing)
        {
            bool stuck = problem == null && board.Steps == 0 && board.IsDeadlocked;
            LevelCheck check = problem == null && !stuck ? CheckOfDraft() : null;
            (string text, bool bad) = _news != "" ? (_news, _newsIsBad)
                : problem != null ? (problem, true)
                : stuck ? ("Unsolvable: a box is stuck from the start.", true)
                : playing ? (Progress(board), board.IsDeadlocked)
                : (check?.Verdict ?? LevelCheck.Checking, check?.IsBad == true);
            if (check?.Solution is string solution)
            {
                area.width -= SolutionButtonWidth + Margin;
                var button = new Rect(area.x + area.width + Margin, area.y, SolutionButtonWidth, area.height);
                if (GUI.Button(button, "Show Solution"))
                {
                    Show(solution);
                }
            }
            EditorGUI.HelpBox(area, text, bad ? MessageType.Warning : MessageType.Info);
        }

        /// <summary>One search runs at a time, so this is null while an earlier drawing's is still going.</summary>
        private LevelCheck CheckOfDraft()
        {
            if (_check == null || (_check.IsDone && _check.Drawing != _drawing))
            {
                (_check, _awaitsCheck) = (new LevelCheck(Draft), true);
            }
            return _check.Drawing == _drawing ? _check : null;
        }

        private void Show(string solution)
        {
            Refresh();
            (_tool, GUIUtility.keyboardControl) = (Brushes.Length, 0);
            _nextMoveTime = Time.realtimeSinceStartupAsDouble + SecondsPerMove;
            foreach (char letter in solution.ToLowerInvariant())
            {
                _solutionToShow.Enqueue((Direction)Search.Letters.IndexOf(letter));
            }
        }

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
            _solutionToShow.Clear();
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
