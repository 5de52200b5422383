"""Settings, scores and stored runs."""
