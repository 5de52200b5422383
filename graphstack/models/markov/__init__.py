"""Markov logic: programs, their inference, their weights and their structure."""
