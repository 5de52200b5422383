// Deletes some of the relationships of these nodes, if they are still of the load or run.
UNWIND split($nodes, '\n') AS id
MATCH (node) WHERE elementId(node) = id
WITH node SKIP 0
WHERE node:{{label}} AND node.{{key}} = $value
MATCH (node){{link}}(other)
WHERE $endings = '' OR $endings CONTAINS right(elementId(other), 1)
WITH link LIMIT $most
DELETE link
RETURN count(*) AS deleted
