"""Models small enough to read whole: rule sets, FOIL, nFOIL and a single probability tree."""
