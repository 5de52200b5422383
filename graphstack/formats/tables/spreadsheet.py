"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from typing import Any

import pandas as pd

from graphstack.data.text import is_number

# A spreadsheet may split cells at a semicolon, tab or line break that we wrote inside one.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=['"\s]*[-=+@])""")
_GUARD = re.compile(r"""(?:^|(?<=[;\t\r\n]))'(?=['"\s]*[-=+@])""")


def guarded(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run; numbers stay as they are."""
    return text if is_number(text) else _FORMULA_START.sub("'", text)


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    return _GUARD.sub("", text)


def csv_text(frame: pd.DataFrame) -> str:
    """The frame as CSV, without its index. No cell or heading can run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, frame.columns))
    writer.writerows(map(_cell, row) for row in frame.itertuples(index=False, name=None))
    return text.getvalue()


def _cell(value: Any) -> str:
    missing = pd.api.types.is_scalar(value) and pd.isna(value)
    return "" if missing else guarded(str(value))
