"""Model files, the parts that families share, and a folder for each family."""
