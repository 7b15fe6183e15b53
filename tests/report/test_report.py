import base64
import csv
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
from sokoban_agents.report import tables
from sokoban_agents.report.headline import headline
from sokoban_agents.report.page import write_report
from sokoban_agents.report.runs import page_for, summary_of
from sokoban_agents.studies.config import Published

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


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "train.txt").write_text(LEVELS.split("\n\n")[0])
    (folder / "test.txt").write_text(LEVELS)
    values = {"agent": "q_learning", "env": "python", "maps": str(folder / "train.txt")}
    values |= {"game": {"size": 6}, "training": {"schedule": "mastery"}}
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


def test_the_page_is_self_contained_and_opens_with_results(report):
    page = Page(report.read_text("utf-8"))
    assert page.all("section")[0]["id"] == "results"
    loaded = [one["src"] for _, one in page.tags if "src" in one]
    assert loaded
    assert all(
        url.startswith("data:") for url in loaded + [one["href"] for one in page.all("link")]
    )
    assert "Random play" in page.texts
    assert any(text.startswith("Not unseen: 1 of 2 of these levels") for text in page.texts)
    first, lost, won = page.all("figure")
    assert first == lost
    assert (lost["data-failure"], lost["data-rescue"]) == ("loop", "RR")
    assert (won["data-ending"], won["data-trace"]) == ("won", "rR")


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
    assert {RUN_NAME, TITLE} <= set(page.texts)
    assert len(page.all("script")) == 1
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
    pictures = sorted(report.with_name("report-figures").iterdir())
    assert len(pictures) == 2  # training and testing; a chart of one bar is left out
    for picture in pictures:
        with Image.open(picture) as image:
            assert len(image.getcolors(2**16)) > 10


def test_published_figures_and_ranks_reach_the_table(results):
    (name,), (row,) = results.level_sets, results.rows
    better = replace(row.scores[name], by_seed={0: sa.evaluate(right, LEVELS, env="python").levels})
    theirs = Published(level_sets={name: {"pooled_win_rate": 0.127}})
    changes = {"agent": "better", "is_run": False, "scores": {name: better}, "published": theirs}
    results.rows.append(row.model_copy(update=changes))
    results.ranked, results.source = True, "Paper"
    table = tables.results_table(results, name)
    assert [line[0].text for line in table.rows] == ["better", "q_learning (run)", "Random play"]
    assert table.rows[0][table.headings.index("Paper: pooled")].text == "12.7%"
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
    training, testing, _ = sorted(folder.iterdir())
    training.write_text("annotated")
    before = page.read_bytes()
    with pytest.raises(SokobanError, match="left alone"):
        write_report(results, page)
    assert page.read_bytes() == before

    results.rows[0].agent = "renamed"  # so its charts are too
    write_report(results, page)
    assert (training.read_text(), (folder / "figure-12.png").read_text()) == ("annotated", "mine")
    assert not testing.exists()


def test_the_headline_says_unseen_only_when_that_is_known(results):
    (row,) = results.rows
    (score,) = row.scores.values()
    results.level_sets = ["Unseen"]
    starts = {0: "Unseen", 1: "On levels that it has partly seen", None: "On levels that it may"}
    for seen, start in starts.items():
        row.scores = {"Unseen": replace(score, seen_levels=seen)}
        assert headline(results).startswith(start)


def test_mistakes_are_named(run, tmp_path):
    with pytest.raises(SokobanError, match="no run or study at"):
        summary_of([tmp_path / "nothing"])
    with pytest.raises(SokobanError, match=r"\(run\) cannot be tested on 7x7/test"):
        summary_of([run], ["7x7/test"], "python")
    assert not any(tmp_path.iterdir())


def test_the_agent_is_named_for_what_it_is_and_the_first_screen_says_how_it_fails(
    results, tmp_path
):
    write_report(results, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    first = " ".join(" ".join(Page(html.partition("</section>")[0]).texts).split())
    assert "<h1>q_learning (run)</h1>" in html
    assert re.search(r"q_learning \(run\) 50.0% .* Random play .* 1 loop \(50.0%\)", first)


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
    lost = [one for one in page.all("figure") if one["data-ending"] == "failed"]
    assert len(lost) == 1 + 8
    assert {(one["data-trace"], one["data-fatal"]) for one in lost} == {("RR", "1")}
    assert [one["id"] for one in page.all("section") if "train" in one["id"]] == []
    assert [image["alt"] for image in page.all("img")] == ["right: accuracy in testing"]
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


@pytest.mark.opt_in
@pytest.mark.parametrize("screen", [(360, 740), (1280, 720)])
@pytest.mark.parametrize("which", ["report", "evaluation"])
def test_in_a_browser_it_fits_offline_with_a_board_on_the_first_screen(
    browser, request, which, screen
):
    size = dict(zip(("width", "height"), screen, strict=True))
    page, trouble = browser.new_context(viewport=size, offline=True).new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("requestfailed", lambda failed: trouble.append(failed))
    page.goto(request.getfixturevalue(which).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
    assert page.locator("#results svg").first.bounding_box()["y"] < size["height"] - 100
    assert (page.title(), trouble) == (RUN_NAME if which == "report" else "right", [])


def test_in_a_browser_the_keyboard_plays_both_lines_and_opens_the_rest(browser, evaluation):
    page = browser.new_page()
    page.goto(evaluation.as_uri())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def count(selector):
        return page.locator(f"{selector}:visible").count()

    assert count("#results .box.fatal") == 1
    press("Tab", "Tab", "ArrowLeft")  # the agent's slider, one move back
    assert (count("#results .box.fatal"), count("#results .box.placed")) == (0, 0)
    press("Tab", "Enter")  # the solver's Play
    page.wait_for_selector("#results .pane:last-child .box.placed")

    assert count("#failures .box.fatal") == 6
    page.focus(".more")
    press("Enter")
    assert (count("#failures .box.fatal"), count(".more")) == (8, 0)

    page.focus("#levels summary")
    press("Enter", "Tab", "Tab", "Enter")
    assert TITLE in page.inner_text("dialog[open] figcaption")
    assert (count("dialog .box.fatal"), count("dialog svg")) == (1, 2)
    press("Escape")
    assert count("dialog") == 0
