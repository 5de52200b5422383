"""The files of format 2 open for ever. scripts/pin_model_files.py wrote format_2/."""

import json
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("format_2")
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
outputs = runpy.run_path(FOLDER.parents[2] / "scripts/pin_model_files.py")["outputs"]
SAMPLED = {"network", "em"}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_what_it_gave(name):
    assert len(set(EXPECTED[name])) > 1
    error = 0.05 if name in SAMPLED else 1e-9
    assert outputs(FOLDER, name) == pytest.approx(EXPECTED[name], abs=error)
