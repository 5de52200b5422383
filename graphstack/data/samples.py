"""A sample of a larger database, whose modes allow only the steps that lose no row.

From any of its entities, a step that a mode allows finds what it would in the whole database. So a
quantity that keeps to the modes is exact, and whatever takes other steps must be refused.
"""

from typing import TYPE_CHECKING

from graphstack.errors import InputError

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset


def is_sample(data: "Dataset") -> bool:
    return "sample" in data.about


def refuse_missing_rows(data: "Dataset", what: str) -> None:
    if is_sample(data):
        raise InputError(
            f"{data.name} is a sample, and {what} would need rows that are not in it. Do without, "
            "or read the database without --sample (sample=)."
        )
