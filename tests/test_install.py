"""What gets installed. benchmarks/install.py goes on to run it in a fresh environment."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from graphstack.server.download import pinned_artifacts

ROOT = Path(__file__).parents[1]
PLACES = {
    "graphstack": "graphstack",
    "cypher": "graphstack/cypher",
    "loaders": "graphstack/loaders",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files that the Dockerfile copies, which must be enough to build from."""
    folder = tmp_path_factory.mktemp("the source")
    dockerfile = (ROOT / "docker" / "Dockerfile").read_text("utf-8")
    for name in " ".join(re.findall(r"^COPY (.+) \S+$", dockerfile, re.MULTILINE)).split():
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=source, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as opened:
        yield opened


@pytest.mark.slow
def test_the_wheel_holds_every_module_and_data_file(source, wheel):
    expected = {
        f"{place}/{file.relative_to(source / folder).as_posix()}"
        for folder, place in PLACES.items()
        for file in (source / folder).rglob("[!.]*")
        if file.is_file()
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
def test_the_wheel_has_the_command_and_the_licence(wheel):
    about = {name.partition(".dist-info/")[2]: name for name in wheel.namelist()}
    assert b"graphstack = graphstack.cli:main" in wheel.read(about["entry_points.txt"])
    assert b"GNU GENERAL PUBLIC LICENSE" in wheel.read(about["licenses/LICENSE"])
    assert b"Apache License" in wheel.read(about["licenses/loaders/cora/LICENSE"])


@pytest.mark.parametrize(("machine", "allowed"), [("x86_64", False), ("arm64", True)])
def test_an_intel_mac_gets_a_numba_that_has_wheels_for_it(machine, allowed):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    limits = [
        each.specifier
        for each in map(Requirement, project["dependencies"])
        if each.name == "numba" and (each.marker is None or each.marker.evaluate(mac))
    ]
    assert all("0.62.1" in each for each in limits)
    assert all("0.63.0" in each for each in limits) == allowed


def test_compose_keeps_the_cache_in_a_volume():
    compose = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_bytes())
    dockerfile = (ROOT / "docker" / "Dockerfile").read_text("utf-8")
    mounted = dict(
        each.rsplit(":", 1)[::-1] for each in compose["services"]["graphstack"]["volumes"]
    )
    assert mounted[re.search(r"GRAPHSTACK_CACHE=(\S+)", dockerfile)[1]] in compose["volumes"]


@pytest.mark.skipif(sys.platform != "linux" or os.getuid(), reason="only root can change user")
def test_the_container_writes_as_the_owner_of_the_folder_and_caches_its_kernels(tmp_path):
    (tmp_path / "cache").mkdir()
    os.chown(tmp_path, 4321, 4322)
    command = [sys.executable, "-I", ROOT / "docker" / "entrypoint.py"]
    where = {"cwd": tmp_path, "env": {"PATH": os.defpath, "GRAPHSTACK_CACHE": "cache"}}
    kernels = subprocess.check_output([*command, "printenv", "NUMBA_CACHE_DIR"], **where, text=True)
    subprocess.run([*command, "mkdir", "results", kernels.strip()], **where, check=True)
    made = [(tmp_path / name).stat() for name in ("results", "cache/4321/numba")]
    assert {(each.st_uid, each.st_gid) for each in made} == {(4321, 4322)}


def test_compose_runs_neo4j_as_the_local_server_does():
    service = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_bytes())["services"]["neo4j"]
    local = (ROOT / "graphstack" / "server" / "neo4j.conf").read_text("ascii").splitlines()
    settings = {
        f"{name.removeprefix('NEO4J_').replace('_', '.').replace('..', '_')}={value}"
        for name, value in service["environment"].items()
    }
    quiet = {"dbms.usage_report.enabled=false", "client.allow_telemetry=false"}
    (policy,) = (line for line in local if "content_security_policy" in line)
    assert {*quiet, policy} <= settings & set(local)
    assert {port.split(":")[0] for port in service["ports"]} == {"127.0.0.1"}
    series = service["image"].replace(":", "-").rpartition(".")[0]
    assert any(each.file_name.startswith(f"{series}.") for each in pinned_artifacts())


def test_a_checkout_finds_its_queries_and_recipes_with_no_editable_install():
    script = "import graphstack.cypher, graphstack.loaders"
    subprocess.run([sys.executable, "-S", "-c", script], cwd=ROOT, check=True)
