"""One syntax tree for rules and formulas, the parsers of Prolog and .mln, and Datalog."""
