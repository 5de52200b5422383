"""Writes docs/commands.md from the commands' own help: python scripts/write_commands.py"""

import inspect
import re
import textwrap
from pathlib import Path

from graphstack.cli.app import commands

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
HEAD = """\
<!-- Written by scripts/write_commands.py from each command's help. Edit the help, then run it. -->
# Commands

`graphstack COMMAND --help` prints the same text, and `graphstack --version` the version.
Results go to stdout; progress and warnings go to stderr. The exit status is 0 on success, 2 for a
mistake that you can mend (one message gives its cause and remedy), 3 if a score fails
`evaluate --at-least`, and 130 after Ctrl-C or `kill`.
[The server](server.md#environment-variables) lists the environment variables.
"""


def page() -> str:
    named = {name: each for name, each in commands().items() if not hasattr(each, "commands")}
    index = [
        [f"[`{name.removeprefix('graphstack ')}`](#{name.replace(' ', '-')})", summary(each)]
        for name, each in named.items()
    ]
    sections = [section(name, each) for name, each in named.items()]
    return "\n\n".join([HEAD.strip(), table(["Command", "Job"], index), *sections]) + "\n"


def summary(command) -> str:
    return prose(inspect.getdoc(command.callback).split("\n\n")[0])


def section(name: str, command) -> str:
    shown = [each for each in command.params if not each.hidden]
    arguments = [
        each.metavar if each.required else f"[{each.metavar}]"
        for each in shown
        if each.param_type_name == "argument"
    ]
    parts = [f"## {name}", f"`{' '.join([name, '[OPTIONS]', *arguments])}`"]
    parts += map(paragraph, inspect.getdoc(command.callback).split("\n\n"))
    rows = [[f"`{spelling(each)}`", prose(each.help or ""), default(each)] for each in shown]
    return "\n\n".join([*parts, table(["Argument or option", "Meaning", "Default"], rows)])


def paragraph(text: str) -> str:
    if "\n " not in f"\n{text}":
        return textwrap.fill(prose(text), 100, break_on_hyphens=False, break_long_words=False)
    return f"```sh\n{textwrap.dedent(text.removeprefix('Examples:')).strip()}\n```"


def prose(text: str) -> str:
    """One line, in which Markdown finds no tag and no emphasis outside backticks."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(
        each if each[:1] == "`" else re.sub(r"[<*]", r"\\\g<0>", each) for each in pieces
    )


def spelling(parameter) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def default(parameter) -> str:
    if isinstance(parameter.show_default, str):
        return prose(parameter.show_default)
    value = parameter.default
    if value is True:
        return f"`{parameter.opts[0]}`"
    if isinstance(value, list | tuple):
        return ", ".join(f"`{each}`" for each in value)
    return "" if value is None or value is False else f"`{getattr(value, 'value', value)}`"


def table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    cells = [[cell.replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
