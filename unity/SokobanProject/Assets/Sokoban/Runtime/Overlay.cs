using System;
using Sokoban.Core;
using UnityEngine;

namespace Sokoban.Runtime
{
    /// <summary>The panel on the left: who is playing, how it is going, and the controls.</summary>
    public sealed class Overlay : MonoBehaviour
    {
        // Sizes are for a screen of 960 by 600, and grow with it.
        private const float Width = 260;
        private const float Margin = 14;
        private const float Inner = Width - 2 * Margin;
        private const float RowHeight = 24;
        private const float Spacing = 4;
        private const float ArrowWidth = 28;

        private GUIStyle _text, _value, _centred, _note, _warning, _button;
        private float _styledScale;
        private float _top;

        public Playback Playback { get; set; }

        /// <summary>Null while Python chooses the player and the levels.</summary>
        public Chooser Chooser { get; set; }

        /// <summary>In pixels.</summary>
        internal static float PanelWidth => Width * Scale;

        private static float Scale => Math.Min(Screen.width / 960f, Screen.height / 600f);

        private void OnGUI()
        {
            if (_styledScale != Scale)
            {
                CreateStyles();
            }
            _top = Margin;
            GUI.Box(new Rect(0, 0, PanelWidth, Screen.height), "");
            DrawChoices();
            if (Playback.Picture != null)
            {
                DrawFigures(Playback.Session, Playback.Picture);
                DrawControls();
            }
            GUI.Label(Next(160), Playback.Message, _warning);
        }

        private void DrawChoices()
        {
            if (Chooser != null)
            {
                GUI.Label(Next(16), "Who plays (M)", _note);
                Selector(Chooser.Player, Chooser.ChangePlayer);
                GUI.Label(Next(16), "Levels (L)", _note);
                Selector(Chooser.Levels, Chooser.ChangeLevels);
            }
            else if (Playback.Session != null)
            {
                Figure("Who plays", Playback.Session.Player);
                Figure("Boards", $"{Playback.Session.Game?.Boards.Count ?? 0}");
            }
            _top += Margin;
        }

        private void DrawFigures(Session session, BoardPicture picture)
        {
            GUI.Label(Next(RowHeight), picture.Level.Name, _centred);
            string outOf = session is LocalSession local ? $" of {local.Levels.Count}" : "";
            Figure("Level", $"{picture.LevelIndex + 1}{outOf}");
            Figure("Moves", $"{picture.Moves}");
            Figure("Pushes", $"{picture.Pushes}");
            Figure("Reward", $"{picture.Reward:0.00}");
            string rate = session.Episodes == 0 ? "" : $" ({100 * session.Solved / session.Episodes}%)";
            Figure("Solved", $"{session.Solved} of {session.Episodes}{rate}");
            GUI.Label(Next(RowHeight), Verdict(picture, session), _centred);
        }

        private static string Verdict(BoardPicture picture, Session session) =>
            picture.Ending == Ending.Solved ? "Solved!"
            : picture.IsDeadlocked ? "Deadlocked"
            : picture.Ending == Ending.OutOfSteps ? "Out of steps"
            : session is ModelSession && session.HasEndings ? "Stuck in a loop"
            : "";

        private void DrawControls()
        {
            if (Playback.Session is LocalSession)
            {
                Buttons(("Previous (P)", () => Playback.Skip(-1)), ("Next (N)", () => Playback.Skip(1)));
            }
            if (Playback.Session is HandSession)
            {
                Buttons(("Undo (Z)", Playback.Undo), ("Restart (R)", () => Playback.Skip(0)));
                GUI.Label(Next(RowHeight), "Move with the arrows or W A S D.", _note);
                return;
            }
            string toggle = Playback.Paused ? "Play (Space)" : "Pause (Space)";
            Buttons((toggle, Playback.TogglePause), ("Step (.)", Playback.StepOnce));
            Buttons(("Slower (-)", Playback.Slower), ("Faster (+)", Playback.Faster));
            Figure("Speed", Playback.SecondsPerMove == 0 ? "flat out" : $"{1 / Playback.SecondsPerMove:0.#} a second");
        }

        private void Figure(string label, string value)
        {
            Rect row = Next(RowHeight - Spacing);
            GUI.Label(row, label, _text);
            GUI.Label(row, value, _value);
        }

        private void Selector(string choice, Action<int> change)
        {
            GUI.Label(Area(ArrowWidth, Inner - 2 * ArrowWidth, RowHeight), choice, _centred);
            Button(Area(0, ArrowWidth, RowHeight), "<", () => change(-1));
            Button(Area(Inner - ArrowWidth, ArrowWidth, RowHeight), ">", () => change(1));
            _top += RowHeight + Spacing;
        }

        private void Buttons((string Text, Action Press) left, (string Text, Action Press) right)
        {
            const float Half = (Inner - Spacing) / 2;
            Button(Area(0, Half, RowHeight), left.Text, left.Press);
            Button(Area(Inner - Half, Half, RowHeight), right.Text, right.Press);
            _top += RowHeight + Spacing;
        }

        private void Button(Rect area, string text, Action press)
        {
            if (GUI.Button(area, text, _button))
            {
                press();
            }
        }

        /// <summary>Takes the next row of the panel.</summary>
        private Rect Next(float height)
        {
            Rect row = Area(0, Inner, height);
            _top += height + Spacing;
            return row;
        }

        private Rect Area(float left, float width, float height) =>
            new((Margin + left) * Scale, _top * Scale, width * Scale, height * Scale);

        private void CreateStyles()
        {
            _styledScale = Scale;
            var grey = new Color(0.7f, 0.74f, 0.82f, 1);
            _text = Style(GUI.skin.label, 14, TextAnchor.MiddleLeft, grey);
            _value = Style(GUI.skin.label, 14, TextAnchor.MiddleRight, Color.white);
            _centred = Style(GUI.skin.label, 15, TextAnchor.MiddleCenter, Color.white);
            _note = Style(GUI.skin.label, 12, TextAnchor.MiddleLeft, grey);
            _button = Style(GUI.skin.button, 13, TextAnchor.MiddleCenter, Color.white);
            _warning = Style(GUI.skin.label, 12, TextAnchor.UpperLeft, new Color(1, 0.8f, 0.4f, 1));
            _warning.wordWrap = true;
        }

        private static GUIStyle Style(GUIStyle basis, float fontSize, TextAnchor alignment, Color colour)
        {
            var style = new GUIStyle(basis)
            {
                fontSize = (int)(fontSize * Scale),
                alignment = alignment,
                padding = new RectOffset(),
                wordWrap = false,
                richText = false, // names come from users' files
            };
            style.normal.textColor = colour;
            return style;
        }
    }
}
