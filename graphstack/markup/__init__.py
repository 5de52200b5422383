"""Text, tables and HTML for people to read. Each class keeps its own template beside it."""
