"""Running one of srlearn's jars."""

import contextlib
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from graphstack.errors import GraphstackError, unknown
from graphstack.server.java import child_environment, find_java

JARS = ("BoostSRL", "SRLBoost")

_JAVA_OPTIONS = ["-XX:+UseSerialGC", "-XX:-UsePerfData", "-Duser.language=en", "-Duser.country=US"]
# The optimising compiler costs a short run more than it saves.
_QUICK_START = "-XX:TieredStopAtLevel=1"
_KILLED = 128 + 9
_LOG_TAIL = 200_000
_CAUSE = re.compile(r"(?m)^\s*(?:Exception in thread \S+|Caused by:|ERROR:|Error:?) +(.+(?:\n.+)?)")


def jar_path(jar: str) -> Path:
    """Found without importing srlearn, which is slow."""
    if jar not in JARS:
        raise unknown("jar", jar, JARS)
    package = find_spec("srlearn")
    path = Path(package.origin).with_name(f"{jar}.jar") if package and package.origin else None
    if path is None or not path.is_file():
        raise GraphstackError(f"{jar}.jar comes with srlearn. Install it: pip install srlearn")
    return path


def run_jar(jar: str, arguments: list[str], folder: Path, *, short: bool = True) -> None:
    """Run the jar in a temporary `folder`, which goes with it if this process is killed."""
    options = [*_JAVA_OPTIONS, _QUICK_START] if short else _JAVA_OPTIONS
    java = [str(find_java()), *options, "-jar", str(jar_path(jar)), *arguments]
    guard = [sys.executable, "-I", "-S", str(Path(__file__).with_name("guard.py")), str(folder)]
    log = folder / "jar.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [*guard, *java],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=child_environment(),
            start_new_session=True,
        ) as process,
    ):
        try:
            process.wait()
        except BaseException:
            with contextlib.suppress(OSError):
                process.communicate(b"stop")
            raise
    if process.returncode:
        raise GraphstackError(f"{jar}.jar failed: {_cause(log, process.returncode)}")


def _cause(log: Path, status: int) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL))
        text = file.read().decode(errors="replace")
    if "OutOfMemoryError" in text:
        return (
            "Java ran out of memory. Give it more, as with JAVA_TOOL_OPTIONS=-Xmx8g, or use the "
            "native engine."
        )
    if status == _KILLED:
        return "it was killed, perhaps for want of memory. Use the native engine."
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("\t")]
    found = _CAUSE.findall("\n".join(lines))
    cause = " ".join((found[-1] if found else " ".join(lines[-3:])).split())[:400]
    return f"{cause or 'it gave no reason'} (status {status}). The native engine needs no jar."
