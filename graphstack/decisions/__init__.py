"""Planning and policies, which have states and actions rather than examples."""
