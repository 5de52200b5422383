// Sets the property on the user's nodes, and records each value as graphstack's own.
MATCH (record:GsScores {name: $name})
SET record += $record
WITH record
UNWIND range(0, size($nodes) - 1) AS i
MATCH (node) WHERE elementId(node) = $nodes[i]
SET node.{{property}} = $values[i]
