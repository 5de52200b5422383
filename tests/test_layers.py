"""Imports run one way, and the command line starts without the heavy libraries."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A package imports only those before it.
LAYERS = """errors files progress markup data logic model engine sampling formats server graph
templates translate explanations models decisions runs experiments report api cli
__main__""".split()  # noqa: SIM905
RANK = {name: rank for rank, name in enumerate(LAYERS)}
# pydantic is not among them, since typer imports it.
HEAVY = {"dask", "jinja2", "matplotlib", "neo4j", "networkx", "numba", "numpy", "pandas"}
HEAVY |= {"pyarrow", "rattler", "requests", "scipy", "sklearn", "srlearn"}
FILES = [
    file for file in (ROOT / "graphstack").rglob("*.py") if file != ROOT / "graphstack/__init__.py"
]


def imports(node, is_hint=False):
    """Each imported name, inside functions too, and whether only type hints use it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_hint) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "Imports are absolute"
        yield from ((f"{node.module}.{alias.name}", is_hint) for alias in node.names)
    is_hint |= isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in ast.iter_child_nodes(node):
        yield from imports(child, is_hint)


@pytest.fixture(scope="module")
def imported():
    """(file, its package, an imported name in parts, whether only type hints use it)."""
    return [
        (file.as_posix(), file.parts[0].removesuffix(".py"), name.split("."), is_hint)
        for path in FILES
        for file in [path.relative_to(ROOT / "graphstack")]
        for name, is_hint in imports(ast.parse(path.read_bytes()))
    ]


def test_imports_run_one_way(imported):
    upward = [
        (file, ".".join(name))
        for file, package, name, _ in imported
        if name[0] == "graphstack" and RANK.get(".".join(name[1:2]), RANK["api"]) > RANK[package]
    ]
    assert upward == []


def test_a_family_of_models_reaches_another_only_through_the_interface(imported):
    families = {each.parent.name for each in (ROOT / "graphstack/models").glob("*/__init__.py")}
    crossing = [
        (file, ".".join(name))
        for file, package, name, _ in imported
        if package == "models" and (own := file.split("/")[1]) in families
        if name[:2] == ["graphstack", "models"] and name[2] in families - {own}
    ]
    assert len(families) > 2
    assert crossing == []


def test_no_modules_import_each_other_in_a_circle(imported):
    needs = defaultdict(set)
    for file, _, name, is_hint in imported:
        if name[0] == "graphstack" and not is_hint:
            needs[file] |= {f"{'/'.join(parts)}.py" for parts in (name[1:], name[1:-1])}
    order = list(TopologicalSorter(needs).static_order())  # raises CycleError, naming the circle
    assert order.index("errors.py") < order.index("cli/output.py")


def test_only_the_graph_package_uses_the_driver(imported):
    assert {package for _, package, name, _ in imported if name[0] == "neo4j"} == {"graph"}


def test_every_imported_library_is_declared(imported):
    def normal(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    optional = [each for name, listed in extras.items() if name != "test" for each in listed]
    declared = set(map(normal, [*project["dependencies"], *optional]))
    declared.add("distributed")  # dask[distributed]
    libraries = {name[0] for _, _, name, _ in imported} - {"graphstack", *sys.stdlib_module_names}
    owners = packages_distributions()
    undeclared = [x for x in libraries if not declared & set(map(normal, owners.get(x, [x])))]
    assert undeclared == []


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from graphstack.cli import main; "
        "assert main(['--help']) == main(['run', '--help']) == main(['server', 'status']) == 0; "
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "graphstack.cli.app" in loaded
    assert HEAVY & loaded == set()
