"""The README and docs/: their examples run, their links lead somewhere, the reference is current.

A page's ```python blocks and the `$ graphstack ...` lines of its ```console blocks run from top to
bottom, in an empty folder and on an empty database. Other blocks, such as ```sh, do not run.

Output that a page shows is checked: that of `>>>` lines as doctest does, and a ```text block that
follows `<!-- graphstack ... -->` must be a part of what that command prints.
"""

import doctest
import re
import runpy
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from graphstack.cli.app import commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("document", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    return [each for each in tokens(page) if each.type == "fence" and each.info in languages]


def command_lines(text, prompt):
    joined = text.replace("\\\n", " ")
    return re.findall(rf"^\s*{prompt}graphstack( .*|$)", joined, re.MULTILINE)


def links(page):
    inline = [child for each in tokens(page) for child in each.children or ()]
    return [each.attrs[name] for each in inline for name in ("href", "src") if name in each.attrs]


def anchors(page):
    found = tokens(page)
    titles = [found[i + 1].content for i, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def run_python(page, block, names):
    line = block.map[0] + 1
    if not block.content.startswith(">>>"):
        exec(compile("\n" * line + block.content, page, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(block.content, names, page.name, str(page), line)
    report, flags = [], doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.DocTestRunner(optionflags=flags).run(
        test, out=report.append, clear_globs=False
    )
    assert not outcome.failed, "".join(report)
    names.update(test.globs)


def run_command(line, cli):
    words, file = shlex.split(line, comments=True), None
    if words[-2:-1] == [">"]:
        *words, _, file = words
    outcome = cli(*words)
    assert outcome.status == 0, f"graphstack{line}\n{outcome.stderr}"
    if file:
        Path(file).write_text(outcome.stdout, "utf-8")
    return outcome.stdout


def run_page(page, cli):
    names, found = {"__name__": "__main__"}, tokens(page)
    for before, block in zip([None, *found], found, strict=False):
        if block.info == "python":
            run_python(page, block, names)
        elif block.info == "console":
            for line in command_lines(block.content, r"\$ "):
                run_command(line, cli)
        elif block.info == "text" and before:
            for line in re.findall(r"^<!-- graphstack( .*) -->", before.content):
                printed = run_command(line, cli)
                assert block.content in printed, f"graphstack{line} now prints:\n{printed}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "document",
    [page for page in PAGES if blocks(page, "python", "console")],
    ids=lambda page: page.name,
)
def test_the_examples_run(document, empty_graph, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("webbrowser.open", lambda *_, **__: True)
    run_page(document, cli)


@pytest.mark.parametrize(
    "text", ["```python\n>>> 1 + 1\n{}\n```", "<!-- graphstack --help -->\n```text\n{}\n```"]
)
def test_an_outdated_output_is_found(text, cli, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text.format(2 if ">>>" in text else "Examples:"))
    run_page(page, cli)
    page.write_text(text.format("three"))
    with pytest.raises(AssertionError, match=r"Expected|now prints"):
        run_page(page, cli)


def unknown_words(line):
    """The command or flags of a command line that graphstack does not have."""
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
    known, name = commands(), "graphstack"
    while words and f"{name} {words[0]}" in known:
        name += f" {words.pop(0)}"
    if hasattr(known[name], "commands") and words and words[0][0].islower():
        return words[:1]
    flags = {flag for each in known[name].params for flag in [*each.opts, *each.secondary_opts]}
    used = [word.partition("=")[0] for word in words if re.match(r"--?[A-Za-z]", word)]
    return [flag for flag in used if flag not in flags | {"--help", "-h"}]


def test_a_mistyped_command_or_flag_is_found():
    assert unknown_words(" lode cora") == ["lode"]
    assert unknown_words(" server status --jsn --json | jq -r .uri") == ["--jsn"]


@each_page
def test_commands_that_do_not_run_here_have_real_flags(document):
    lines = [line for each in blocks(document, "sh") for line in command_lines(each.content, "")]
    assert {line: unknown_words(line) for line in lines if unknown_words(line)} == {}


@each_page
def test_links_lead_to_a_file_and_a_heading(document):
    def is_broken(link):
        parts = urlsplit(link)
        if parts.scheme:
            return False
        target = document.parent / unquote(parts.path) if parts.path else document
        if parts.fragment and target.suffix == ".md" and target.exists():
            return unquote(parts.fragment) not in anchors(target)
        return not target.exists()

    assert list(filter(is_broken, links(document))) == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / urlsplit(link).path for link in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_the_glossary_defines_the_words_that_a_newcomer_meets():
    defined = re.findall(r"^\| (\w+) \|", (ROOT / "docs" / "glossary.md").read_text("utf-8"), re.M)
    assert {"Fact", "Predicate", "Mode", "World", "Level", "Vote", "Mirror"} <= set(defined)


def test_the_command_reference_is_current():
    script = runpy.run_path(ROOT / "scripts" / "write_commands.py")
    remedy = "Run: python scripts/write_commands.py"
    assert script["PAGE"].read_text("utf-8") == script["page"](), remedy


@pytest.mark.parametrize("name", commands())
def test_help_has_an_example_and_explains_every_option(name, cli):
    outcome = cli(*name.split()[1:], "--help")
    assert outcome.status == 0
    assert name in outcome.stdout.partition("Examples:")[2]
    assert [each.name for each in commands()[name].params if not each.help] == []


def test_every_environment_variable_is_documented():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "graphstack").rglob("*.py"))
    page = (ROOT / "docs" / "server.md").read_text("utf-8")
    variables = set(re.findall(r"\b(?:GRAPHSTACK|NEO4J)_[A-Z_]+\b", source)) - {"NEO4J_SOURCE"}
    assert sorted(each for each in variables if f"`{each}`" not in page) == []
