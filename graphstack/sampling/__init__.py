"""Inference over unknown values: exact where that is cheap, and by sampling elsewhere."""
