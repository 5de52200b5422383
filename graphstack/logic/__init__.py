"""One syntax tree for rules, the Prolog parser, and Datalog."""
