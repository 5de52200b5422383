above(X, Y) :- on(X, Y).
above(X, Z) :- on(X, Y), above(Y, Z).
