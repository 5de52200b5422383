"""Rule lists, explanations and predictions, of anything that has the model interface."""
