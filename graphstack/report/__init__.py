"""HTML pages about runs and experiments."""
