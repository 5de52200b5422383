// Gives a row if the database has a node that is not graphstack's.
MATCH (node:{{not_ours}})
RETURN true AS found
LIMIT 1
