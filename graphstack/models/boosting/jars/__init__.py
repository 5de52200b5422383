"""srlearn's jars as learning engines, and their model files."""
