// Deletes these nodes, if they are still of the load or run.
// SKIP keeps the planner from searching the index for each.
UNWIND split($nodes, '\n') AS id
MATCH (node) WHERE elementId(node) = id
WITH node SKIP 0
WHERE node:{{label}} AND node.{{key}} = $value
DETACH DELETE node
