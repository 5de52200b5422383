"""BoostSRL, Aleph, Popper and Alchemy files, read into a Dataset."""

from graphstack.formats.facts.layout import is_fact_source
from graphstack.formats.facts.read import read_facts

__all__ = ["is_fact_source", "read_facts"]
