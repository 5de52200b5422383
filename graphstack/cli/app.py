"""The `graphstack` command, put together from each command module's COMMANDS."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer

from graphstack.cli import (
    datasets,
    decisions,
    experiments,
    links,
    markov,
    models,
    next_labels,
    nightly,
    runs,
    server,
    templates,
)
from graphstack.cli.output import print_text

_HELP = """Predict things about linked entities, with rules that you can read.

Examples:
  graphstack run cora
  graphstack load my-tables/ --name shop --target customers.churned
  graphstack run --help
"""
_PLACEHOLDERS = {int: "N", float: "NUMBER", Path: "PATH"}


def _group(help_text: str, commands: Iterable[Callable[..., None]]) -> typer.Typer:
    group = typer.Typer(
        help=_keep_examples(help_text),
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can show local variables
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in commands:
        text = inspect.getdoc(command) or ""
        group.command(help=_keep_examples(text), short_help=text.split("\n\n")[0])(command)
    return group


def _keep_examples(text: str) -> str:
    """Mark the paragraphs that have indented lines, which typer would otherwise wrap again."""
    paragraphs = text.split("\n\n")
    return "\n\n".join(f"\b\n{each}" if "\n " in f"\n{each}" else each for each in paragraphs)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_text(f"graphstack {version('graphstack')}")
        raise typer.Exit


_MODULES = [datasets, runs, nightly, experiments, models, next_labels, links]
_MODULES += [markov, templates, decisions]
app = _group(_HELP, [command for module in _MODULES for command in module.COMMANDS])
app.add_typer(_group(server.HELP, server.COMMANDS), name="server")


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Options that come before the command."""


def commands() -> dict[str, Any]:
    """Every command and group as typer parses it, by its whole name: "graphstack server stop"."""
    found = dict(_walk("graphstack", typer.main.get_command(app)))
    for command in found.values():
        hints = get_type_hints(command.callback.__wrapped__) if command.callback else {}
        for each in command.params:
            each.metavar = each.metavar or _placeholder(each, hints[each.name])
            if each.param_type_name == "argument":
                _spell_plainly(each)
    return found


def _walk(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from _walk(f"{name} {word}", inner)


def _spell_plainly(argument: Any) -> None:
    """`RUN`, `[RUN]` or `ID...` in the usage line, where typer would add marks of its own."""
    argument.metavar = argument.metavar.strip("[].") + "..." * (argument.nargs != 1)
    usage = argument.metavar if argument.required else f"[{argument.metavar}]"
    argument.get_usage_pieces = lambda _context: [usage]


def _placeholder(parameter: Any, hint: Any) -> str:
    """What help shows for a value. typer's own is a Python type, such as `<list[str]>`."""
    if parameter.param_type_name == "argument":
        return str(parameter.name).upper()
    while inner := get_args(hint):
        hint = inner[0]
    return _PLACEHOLDERS.get(hint, parameter.opts[0].split("-")[-1].upper())
