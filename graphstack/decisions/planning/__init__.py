"""Relational value iteration (Kersting, van Otterlo and De Raedt, ICML 2004).

`graphstack plan` must answer within a second, so nothing here imports numpy or pandas.
"""
