"""Run tests against another version of Neo4j, reached by a routing driver.

Needs Maven, and a Java that the version runs on. By default it runs the tests of the main commands:

    python scripts/try_neo4j.py 2026.10.2 --java /path/to/jdk-25/bin/java
    python scripts/try_neo4j.py 2026.10.2 tests/api/test_templates.py
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, Neo4jError
from pin_neo4j import GOAL

ROOT = Path(__file__).parents[1]
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>graphstack</groupId><artifactId>server</artifactId><version>0</version>
  <dependencies><dependency>
    <groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{version}</version>
    <exclusions><exclusion>
      <groupId>blue.strategic.parquet</groupId><artifactId>parquet-floor</artifactId>
    </exclusion></exclusions>
  </dependency></dependencies>
</project>
"""
SETTINGS = """server.default_listen_address=127.0.0.1
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
dbms.security.auth_enabled=false
db.query.default_language=CYPHER_25
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.bolt.telemetry.enabled=false
dbms.fleet_manager.enabled=false
server.fleet_discovery.enabled=false
"""
OPENS = [
    f"--add-opens=java.base/{each}=ALL-UNNAMED" for each in ("java.nio", "java.io", "sun.nio.ch")
]
MAIN_COMMANDS = ["test_nightly.py", "test_write_back.py", "test_other_servers.py"]


def class_path(version: str, folder: Path) -> str:
    (folder / "pom.xml").write_text(POM.format(version=version))
    options = ["-DincludeScope=runtime", "-Dmdep.outputFile=classpath", "--strict-checksums", "-B"]
    subprocess.run([shutil.which("mvn") or "mvn", "-q", GOAL, *options], cwd=folder, check=True)
    return (folder / "classpath").read_text()


def wait_for(uri: str, server: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        try:
            with GraphDatabase.driver(uri) as driver, driver.session() as session:
                session.run("RETURN 1").consume()
            return
        except (DriverError, Neo4jError):
            time.sleep(1)
    sys.exit("Neo4j did not start. Give a Java that it runs on, with --java.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("version", help="of org.neo4j:neo4j, 2026.05 or later")
    parser.add_argument("tests", nargs="*", help="files of tests")
    parser.add_argument("--java", default="java")
    given = parser.parse_intermixed_args()
    tests = given.tests or [
        path for name in MAIN_COMMANDS for path in ROOT.glob(f"tests/**/{name}")
    ]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        home, uri = Path(folder), f"neo4j://127.0.0.1:{port}"
        (home / "neo4j.conf").write_text(SETTINGS.format(port=port))
        java = [given.java, "-Xmx2g", *OPENS, "-cp", class_path(given.version, home)]
        start = ["org.neo4j.server.Neo4jCommunity", f"--home-dir={home}", f"--config-dir={home}"]
        with subprocess.Popen([*java, *start]) as server:
            try:
                wait_for(uri, server)
                pytest = [sys.executable, "-m", "pytest", "-n0", "-q", "--tb=short", *tests]
                environment = {**os.environ, "GRAPHSTACK_TEST_URI": uri}
                return subprocess.run(pytest, cwd=ROOT, env=environment, check=False).returncode
            finally:
                server.kill()


if __name__ == "__main__":
    sys.exit(main())
