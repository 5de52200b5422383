"""Learning from marked examples and unlabelled ones."""
