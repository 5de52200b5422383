import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import graphstack as gs
from graphstack.engine.compiled import kernel

TESTS = Path(__file__).parents[1]


@pytest.mark.slow
def test_kernels_compile_with_a_notice_where_no_cache_can_be_written(tmp_path):
    package, blocked = tmp_path / "graphstack", tmp_path / "a file"
    shutil.copytree(Path(gs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    engine = package / "engine"
    (engine / "tiny.py").write_text("def triple(number):\n    return 3 * number\n")
    # Files where the caches' folders would go stop root too, which permissions do not.
    (engine / "__pycache__").touch()
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    script = (
        "from graphstack.engine.compiled import kernel; from graphstack.engine import tiny; "
        "print(tiny.__file__, kernel(tiny.triple)(1.0))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | places,
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == f"{engine / 'tiny.py'} 3.0"
    assert "Compiling the learner" in done.stderr


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, suffix, kept):
    def double(number):
        return 2 * number

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert kernel(double)(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert kernel(double)(2) == 4
    mended = kernel(double)
    assert (mended(3), mended.stats.cache_hits.total()) == (6, 1)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="a child cannot be sent Ctrl-C on Windows")
def test_ctrl_c_stops_a_fit_on_several_threads():
    script = """
import signal, graphstack as gs, learn_cases as cases
signal.signal(signal.SIGINT, signal.default_int_handler)
data = cases.people(20_000, cases.noisy_illness)
gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples())
print("ready", flush=True)
gs.RDNBoostClassifier(data, n_estimators=1_000_000, n_jobs=2).fit(*data.examples())
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    child = subprocess.Popen([sys.executable, "-c", script], cwd=TESTS, **pipes)
    try:
        assert child.stdout.readline() == "ready\n"
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
    finally:
        child.kill()
