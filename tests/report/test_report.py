import base64
import csv
import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from PIL import Image
from typer.testing import CliRunner

import sokoban_agents as sa
from sokoban_agents.cli.main import app
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.results import Frames
from sokoban_agents.report import replays, tables
from sokoban_agents.report.exports import latex
from sokoban_agents.report.folder import file_names
from sokoban_agents.report.page import write_report
from sokoban_agents.report.runs import page_for, summary_of
from sokoban_agents.studies.config import Published
from sokoban_agents.studies.summary import Summary

RUN_NAME = r"=1+1 $\frac$ <b>&"
TITLE = '@SUM(1) </script><img src=x onerror="document.title=1">'
LEVELS = f"; {TITLE}\n######\n#@ $.#\n######\n\n; other\n######\n#@$ .#\n#    #\n######\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def words_of(html):
    return " ".join(" ".join(Page(html).texts).split())


def first_screen(page):
    return words_of(page.read_text("utf-8").partition("<main>")[2].partition("</section>")[0])


def replays_in(page):
    return json.loads(re.search(r'id="replays">(.*?)</script>', page.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "train.txt").write_text(LEVELS.split("\n\n")[0])
    (folder / "test.txt").write_text(LEVELS)
    values = {"agent": "q_learning", "env": "python", "maps": str(folder / "train.txt")}
    validation = {"maps": str(folder / "train.txt"), "every": 10}
    values |= {"game": {"size": 6}, "training": {"schedule": "mastery", "validation": validation}}
    sa.train(values, run_id="run", results_dir=folder)
    return folder / "run"


@pytest.fixture
def results(run):
    return summary_of([run], [str(run.with_name("test.txt"))], "python")


@pytest.fixture(scope="module")
def report(run):
    results = summary_of([run], [str(run.with_name("test.txt"))], "python")
    results.title = results.rows[0].agent = RUN_NAME
    results.rows[0].is_run = False
    write_report(results, run.parent / "out" / "report.html")
    return run.parent / "out" / "report.html"


def sheet(report, name):
    with report.with_name(f"report-{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_page_can_be_sent_alone_and_gives_away_no_folder(report):
    page = Page(report.read_text("utf-8"))
    urls = [one[key] for _, one in page.tags for key in ("src", "href") if key in one]
    assert {url[0] if url[0] == "#" else url[:5] for url in urls} == {"#", "data:"}
    assert "Results on test.txt" in page.texts
    for file in [report, *report.parent.glob("*/*.tex"), *report.parent.glob("*/*.svg")]:
        assert report.parents[1].name not in file.name + file.read_text("utf-8")


def test_players_notes_and_errors_lose_their_folders_and_namesakes_stay_apart(results, tmp_path):
    (row,) = results.rows
    (score,) = row.scores.values()
    one, other = (str(tmp_path / "my secret" / folder / "test.txt") for folder in "ab")
    score = replace(score, env=str(tmp_path / "my secret" / "Game.x86_64"), notes=[f"See {one}."])
    results.level_sets, row.scores = [one, other], {one: score, other: score}
    row.runs[0].error = "No file '/home/secret/mine.py'. Try 5x5/train."
    write_report(results, tmp_path / "page.html", alone=True)
    html = (tmp_path / "page.html").read_text("utf-8")
    assert "secret" not in html
    for kept in (
        "on a/test.txt",
        "on b/test.txt",
        "player Game.x86_64",
        "'mine.py'. Try 5x5/train",
    ):
        assert kept in words_of(html)
    assert "1 run failed or did not finish: q_learning" in first_screen(tmp_path / "page.html")


def test_whole_episodes_stand_beside_the_best_solution(report):
    won, lost = replays_in(report)["sets"][0]["levels"]
    assert (won["name"], won["episodes"][0]["trace"], won["best"]["trace"]) == (TITLE, "rR", "rR")
    (episode,) = lost["episodes"]
    assert (episode["failure"], episode["moves"], episode["rescue"]["trace"]) == ("loop", 200, "RR")
    for line in (episode, lost["best"]):
        expected = sa.replay(lost["board"], line["trace"], env="python").frames
        assert Frames(lost["board"], line["changes"]).boards() == expected
        assert len(expected) == line["moves"] + 1


def test_a_best_solution_that_was_not_kept_is_sought_again(results, monkeypatch):
    (score,) = results.rows[0].scores.values()
    score.levels[:] = [replace(level, best_solution=None) for level in score.levels]
    assert replays.replays(results, None)["sets"][0]["levels"][0]["best"]["trace"] == "rR"
    monkeypatch.setattr(replays, "_SHORT_SEARCH", 0)
    assert replays.replays(results, None)["sets"][0]["levels"][0]["best"] == {"moves": 2}


def test_a_full_page_keeps_the_lost_episodes_and_says_what_it_cut(results, monkeypatch):
    monkeypatch.setattr(replays, "_MOST_MOVES", 50)
    monkeypatch.setattr(replays, "_MOST_MOVES_IN_ALL", 40)
    won, lost = replays.replays(results, None)["sets"][0]["levels"]
    assert (won["episodes"], won["endings"]) == ([None], ["solved"])
    assert lost["episodes"][0]["words"].endswith("room for the first 50 moves")


def test_training_maps_are_named_as_such_and_not_as_a_leak(run):
    table = tables.results_table(summary_of([run], env="python"), "Training maps")
    assert "which training used" in table.caption
    assert not [warning for warning in table.warnings if "unseen" in warning]


def test_levels_written_over_the_training_maps_are_not_taken_for_them(tmp_path, caplog):
    maps, (trained, other) = tmp_path / "mine.txt", sa.read_levels(LEVELS)
    sa.write_levels(maps, trained)
    values = {"agent": "q_learning", "env": "python", "maps": str(maps), "game": {"size": 6}}
    sa.train(values | {"training": {"schedule": "mastery"}}, run_id="run", results_dir=tmp_path)

    def scores_after_writing(*levels):
        sa.write_levels(maps, levels, force=True)
        return summary_of([tmp_path / "run"], env="python").rows[0].scores

    assert len(scores_after_writing(other, trained)["Training maps"].levels) == 1
    assert "Training maps" not in scores_after_writing(other)
    assert "no longer holds" in caplog.text


def test_names_stay_text_in_the_page_the_figures_and_the_sheets(report):
    page = Page(report.read_text("utf-8"))
    assert RUN_NAME in page.texts
    assert len(page.all("script")) == len(page.all("img")) == 2
    for image in page.all("img"):
        svg = ElementTree.fromstring(base64.b64decode(image["src"].partition(",")[2]))
        assert RUN_NAME in "".join(svg.itertext())
    first = sheet(report, "levels")[0]
    assert (first["agent"], first["level"]) == (f"'{RUN_NAME}", f"'{TITLE}")


def test_numbers_and_figures_lie_beside_it(report):
    agent, random = sheet(report, "results")
    assert (agent["solve_rate"], agent["levels"], random["agent"]) == ("0.5", "2", "Random play")
    (facts,) = sheet(report, "runs")
    assert facts["mastered"] == "1"
    assert float(facts["reward_step"]) < 0
    assert sheet(report, "curves")[-1]["total_steps"] == facts["steps"]
    assert sheet(report, "validation")[-1]["solve_rate"] == "1"
    figures = report.with_name("report-figures")
    assert len(list(figures.iterdir())) == 2 * 3  # a chart of one bar is left out
    for name in ("solve-rate-in-training", "solve-rate-in-validation"):
        assert (figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert ">Steps<" in (figures / f"{name}.svg").read_text("utf-8")
        with Image.open(figures / f"{name}.png") as image:
            assert len(image.getcolors(2**16)) > 10
    table = (report.parent / "report-tables" / "results-on-test-txt.tex").read_text("utf-8")
    assert "\\toprule\nAgent & Solve rate & Move ratio & Seeds \\\\\n" in table
    assert r"=1+1 \$\textbackslash{}frac\$ \textless{}b\textgreater{}\& & 50.0\% (" in table


def test_latex_takes_no_name_for_a_command():
    names = ["[a]_b", "*--~^", "\N{GREEK SMALL LETTER LAMDA}=#1 {x}\n%"]
    rows = [[tables.Cell(name), tables.Cell("5%", "1\N{EN DASH}9")] for name in names]
    assert latex(tables.Table("A\n\\b", "", ["", "50%"], rows)).decode().splitlines() == [
        r"% A \b.",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r" & 50\% \\",
        r"\midrule",
        r"{[}a]\_b & 5\% (1--9) \\",
        r"{*}-{}-{}\textasciitilde{}\textasciicircum{} & 5\% (1--9) \\",
        r"$\lambda$=\#1 \{x\} \% & 5\% (1--9) \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    long = latex(tables.Table("", "", ["a", "b"], [[tables.Cell("word " * 30), tables.Cell("1")]]))
    assert b"{p{37em}r}\n\\toprule\n\\raggedright a & b \\\\" in long
    assert file_names(["On A/b", "On a b", "../on a b?"]) == ["on-a-b", "on-a-b-2", "on-a-b-3"]


def test_published_figures_and_ranks_reach_the_table(results):
    (name,), (row,) = results.level_sets, results.rows
    better = replace(row.scores[name], by_seed={0: sa.evaluate(right, LEVELS, env="python").levels})
    theirs = Published(level_sets={name: {"pooled_win_rate": 0.127}})
    changes = {"agent": "better", "is_run": False, "scores": {name: better}, "published": theirs}
    rows = [row, row.model_copy(update=changes)]
    summary = Summary(title="", source="Paper", ranked=True, level_sets=[name], rows=rows)
    table = tables.results_table(summary, name)
    assert [line[0].text for line in table.rows] == ["better", "q_learning (run)", "Random play"]
    assert table.rows[0][table.headings.index("Paper: pooled")].text == "12.7%"
    assert table.headings[1:4] == ["Solve rate", "Move ratio", "Pooled wins"]
    assert table.warnings[-1].startswith("Pooling flatters q_learning (run):")


def test_the_command_picks_level_sets_and_finds_runs_in_a_folder(run, tmp_path):
    for name in ("a", "b"):
        shutil.copytree(run, tmp_path / name)
    result = CliRunner().invoke(app, ["report", str(tmp_path), "--env", "python"])
    assert result.exit_code == 0, result.exception
    found = [
        (line["agent"], line["level_set"]) for line in sheet(tmp_path / "report.html", "results")
    ]
    agents = ("a", "b", "Random play")
    assert "5x5/unseen: 153 levels; " in result.stdout
    assert found == [(agent, name) for name in ("5x5/unseen", "Training maps") for agent in agents]


def test_only_an_earlier_report_is_replaced(run, report, tmp_path):
    assert page_for([run], report.parent) == report
    for name in ("report.html", "report-runs.csv"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(SokobanError, match="left alone"):
            page_for([run], tmp_path)
        (tmp_path / name).unlink()


def test_a_users_files_among_the_figures_are_neither_deleted_nor_replaced(results, tmp_path):
    page, folder = tmp_path / "report.html", tmp_path / "report-figures"
    folder.mkdir()
    (folder / "figure-12.png").write_text("mine")
    write_report(results, page)
    table = tmp_path / "report-tables" / "results-on-test-txt.tex"
    for edited in (folder / "solve-rate-in-training.svg", page, table):
        before = edited.read_bytes()
        edited.write_bytes(before.replace(b"Solve rate", b"Solved"))
        files = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
        with pytest.raises(SokobanError, match=f"{edited.name} is not .* left alone"):
            write_report(results.model_copy(update={"rows": results.rows * 2}), page)
        assert files == {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
        edited.write_bytes(before)

    table.write_text("edited")
    write_report(results.model_copy(update={"level_sets": [], "rows": []}), page)
    assert {file.read_text() for file in tmp_path.glob("*/*")} == {"mine", "edited"}


def test_a_report_of_the_first_version_is_replaced_too(results, tmp_path):
    page, folder = tmp_path / "report.html", tmp_path / "report-figures"
    folder.mkdir()
    page.write_text(
        '<meta name="generator" content="sokoban-agents/report 1"><img alt="A &amp; b">'
    )
    (tmp_path / "report-runs.csv").write_text("agent,setting,run")
    for name in ("figure-01-a-b.png", "figure-12.png"):
        (folder / name).write_text("a picture")
    write_report(results, page)
    assert [file.name for file in folder.glob("figure-*")] == ["figure-12.png"]


def test_mistakes_are_named(run, tmp_path):
    with pytest.raises(SokobanError, match="no run or study at"):
        summary_of([tmp_path / "nothing"])
    with pytest.raises(SokobanError, match=r"\(run\) cannot be tested on 7x7/test"):
        summary_of([run], ["7x7/test"], "python")
    assert not any(tmp_path.iterdir())


def test_the_first_screen_says_how_good_the_agent_is_and_how_it_fails(results, tmp_path):
    write_report(results, page := tmp_path / "report.html", alone=True)
    assert "<h1>q_learning (run)</h1>" in page.read_text("utf-8")
    first = first_screen(page)
    assert "does not beat random play" in first
    assert re.search(
        r"\(run\) 50.0% .* Random play .* Not unseen: 1 of 2 .* 1 loop \(50.0%\)", first
    )
    assert not re.search("Win rate|Accuracy|Pool", page.read_text("utf-8"))


@pytest.mark.parametrize(("better", "words"), [(1.0, "b is ahead"), (0.5, "a and b tie")])
def test_only_a_row_that_is_clearly_ahead_is_set_in_large_type(results, tmp_path, better, words):
    (name,), (row,) = results.level_sets, results.rows

    def solving(agent, rate):
        levels = [replace(row.scores[name].levels[0], solve_rate=rate)] * 50
        score = replace(row.scores[name], by_seed={0: levels, 1: levels}, baseline=None)
        return row.model_copy(update={"agent": agent, "is_run": False, "scores": {name: score}})

    results.rows = [solving("a", 0.5), solving("b", better)]
    write_report(results, page := tmp_path / "report.html", alone=True)
    assert words in first_screen(page)
    assert page.read_text("utf-8").count('class="leader"') == (better == 1)
    (line,) = tables.of_results(results, {})[1].rows
    expected = ["b", "a", "+50.0", "yes"] if better == 1 else ["a", "b", "0.0", "no"]
    assert [line[column].text for column in (0, 1, 2, 4)] == expected


def test_the_weakest_group_is_the_weakest_in_the_tables(tmp_path):
    hard = sa.Level("left", "######\n#.$ @#\n#.$  #\n######")
    sa.evaluate(right, [*[LEVELS] * 4, hard], env="python", report=tmp_path / "page.html")
    assert "weakest on the 1 level with 2 boxes: 0.0%" in first_screen(tmp_path / "page.html")


def right(planes):
    return [3] * len(planes)


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """One page on a function, which loses eight levels with its second push."""
    lost = sa.Level(TITLE, "######\n#    #\n#@$  #\n# .  #\n#    #\n######")
    page = tmp_path_factory.mktemp("evaluation") / "out.html"
    sa.evaluate(right, [*[lost] * 8, LEVELS], env="python", episodes=1, report=page)
    return page


def test_an_evaluation_of_any_policy_is_one_file(evaluation):
    assert list(evaluation.parent.iterdir()) == [evaluation]
    page = Page(evaluation.read_text("utf-8"))
    assert [one["id"] for one in page.all("section") if "train" in one["id"]] == []
    lost = [one["episodes"][0] for one in replays_in(evaluation)["sets"][0]["levels"][:8]]
    assert {(one["trace"][:3], one["fatal"], one["moves"]) for one in lost} == {("RRr", 1, 200)}
    with pytest.raises(SokobanError, match="left alone"):
        sa.evaluate(
            right, LEVELS, report=shutil.copy(__file__, evaluation.parent.parent / "a.html")
        )


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.mark.parametrize(
    "screen",
    [
        (360, 740),
        pytest.param((1280, 720), marks=pytest.mark.opt_in),
        pytest.param((740, 340), marks=pytest.mark.opt_in),
    ],
)
def test_in_a_browser_levels_are_found_and_played(browser, evaluation, screen):
    size = dict(zip(("width", "height"), screen, strict=True))
    page, trouble = browser.new_context(viewport=size, offline=True).new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("requestfailed", lambda failed: trouble.append(failed))
    page.goto(evaluation.as_uri())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def count(selector):
        return page.locator(f"{selector}:visible").count()

    def counters():
        return page.locator("#example .counter").all_inner_texts()

    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert (count("#example .box.fatal"), counters()[0]) == (1, "Move 2 of 200: right")
    page.locator("#example").get_by_label("Previous move").first.click()
    assert (count("#example .box.fatal"), counters()[0]) == (0, "Move 1 of 200: right")
    page.click("#example .swap")
    assert page.inner_text("#example .who >> nth=1").startswith("Rescue")
    page.locator("#example input").last.press("End")
    assert count("#example .box.placed") == 1

    assert count("#levels .replay") == 6
    page.click(".more")
    assert (count("#levels .replay"), count(".more")) == (8, 0)
    page.fill("[type=search]", "OTH")
    assert page.locator("#levels .who").all_inner_texts() == [
        "Agent: 2 moves",
        "Best solution: 2 moves",
    ]
    page.locator("#levels .play").first.click()
    page.wait_for_selector("#levels .replay .box.placed")

    page.fill("[type=search]", "")
    page.click("#levels summary")
    page.wait_for_selector(".grid button")
    assert count('.grid button:not([tabindex="-1"])') == 1
    press("Tab", *["ArrowDown"] * 8, "Enter")
    assert page.inner_text("dialog figcaption").startswith(TITLE)
    assert "Solved in 2 moves" in page.inner_text("dialog figcaption")
    assert page.evaluate(
        "(d => d.scrollHeight <= d.clientHeight)(document.querySelector('dialog'))"
    )
    press("Escape")
    assert (count("dialog"), page.title(), trouble) == (0, "right", [])
