"""The manual is true: its Python runs, and its commands, configs and links are real."""

import functools
import re
import shlex
import sys
from importlib.util import find_spec
from itertools import groupby, pairwise

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

from sokoban_agents.cli.main import app
from sokoban_agents.config import validated
from sokoban_agents.studies.config import Study, load_study
from sokoban_agents.studies.study import plan_study
from sokoban_agents.training import train as training
from sokoban_agents.training.train import make_trainer
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OPTIONAL = {"stable_baselines3"}
FEW_STEPS = 200
SOURCES = ["Makefile", "*.yml", "configs/**/*.yaml", "maps/**/*.txt", "unity/**/Sokoban/**/*.cs"]
SOURCES += [f"{folder}/**/*.py" for folder in ("benchmarks", "examples", "python", "scripts")]


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(*languages, holding=""):
    """A case for each block. An indented one has the language ''."""
    return [
        pytest.param(token.content, id=f"{page.relative_to(ROOT)}:{token.map[0] + 1}")
        for page in PAGES
        for token in tokens(page)
        if token.type in ("fence", "code_block") and token.info in languages
        if holding in token.content
    ]


def anchors(page):
    """As GitHub makes them."""
    titles = [b.content for a, b in pairwise(tokens(page)) if a.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def leads_somewhere(folder, link, page=None):
    path, _, anchor = link.partition("#")
    target = (folder / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def sokoban_commands(block):
    """The arguments of each, leaving out a synopsis such as `[--seed N]`."""
    for line in block.replace("\\\n", " ").splitlines():
        if re.search(r"\bsokoban ", line) and "[--" not in line:
            words = shlex.split(line.removeprefix("$ "), comments=True)
            for _, part in groupby(words, lambda word: word in ("&&", "|", ">")):
                program, *arguments = part
                if program.rpartition("/")[2] == "sokoban":
                    yield arguments


@pytest.fixture(scope="module")
def program():
    return typer.main.get_command(app)


@pytest.fixture
def _brief_training(monkeypatch):
    train = training.train

    def briefly(config, settings=None, **options):
        return train(config, settings={**(settings or {}), "training.steps": FEW_STEPS}, **options)

    monkeypatch.setattr(training, "train", briefly)


@pytest.mark.usefixtures("_brief_training")
@pytest.mark.parametrize("block", blocks("python"))
def test_python_runs(block, tmp_path, monkeypatch):
    imported = set(re.findall(r"^(?:from|import) (\w+)", block, re.MULTILINE))
    if absent := [name for name in imported & OPTIONAL if not find_spec(name)]:
        pytest.skip(f"needs {absent[0]}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])  # finding a user's agent adds this folder
    exec(re.sub(r"\.learn\([\d_]+", f".learn({FEW_STEPS}", block), {"__name__": "__main__"})


@pytest.mark.parametrize("block", blocks("sh", "console", "", holding="sokoban "))
def test_commands_parse(block, program):
    for arguments in sokoban_commands(block):
        command = program
        while arguments and arguments[0] in getattr(command, "commands", {}):
            command = command.commands[arguments.pop(0)]
        if arguments not in (["--help"], ["--version"]):
            assert not hasattr(command, "commands"), f"no such command: {arguments}"
            command.make_context(command.name, arguments)


@pytest.mark.parametrize("block", blocks("yaml"))
def test_configs_are_valid(block, tmp_path):
    values, file = yaml.safe_load(block), tmp_path / "example.yaml"
    file.write_text(block, encoding="utf-8")
    if "agent" in values:
        make_trainer(file)
    elif {"title", "agents"} <= values.keys():
        study, _ = load_study(file)
        assert plan_study(study, file, tmp_path / "results").entries
    elif values.keys() <= Study.model_fields.keys():  # a part of a study
        validated(Study, {"agents": {"dqn": None}} | values, "The example")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [link for one in inline if (link := one.attrGet("href") or one.attrGet("src"))]
    local = [link for link in links if "://" not in link]
    assert [link for link in local if not leads_somewhere(page.parent, link, page)] == []


def test_pages_named_in_code_exist():
    named = {
        (link, str(file.relative_to(ROOT)))
        for pattern in SOURCES
        for file in ROOT.glob(pattern)
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))
    }
    assert named
    assert [(link, file) for link, file in named if not leads_somewhere(ROOT, link)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [page for page in pages if f"({page}" not in readme] == []
