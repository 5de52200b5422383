"""Structural EM: a network whose other variables are the unknown facts of some predicates."""
