"""Policies as boosted relational trees (Kersting and Driessens, ICML 2008)."""
