"""Directed rules, whose groundings are combined by noisy-or or by a mean."""
