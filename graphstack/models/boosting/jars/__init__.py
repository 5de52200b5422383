"""srlearn's jars as learning engines, and their model files."""

from graphstack.models.boosting.jars.engine import fit_jar
from graphstack.models.boosting.jars.read import is_jar_model, load_jar_model, read_model
from graphstack.models.boosting.jars.write import write_model

__all__ = ["fit_jar", "is_jar_model", "load_jar_model", "read_model", "write_model"]
