// Creates GsFact, GsExample or GsPrediction nodes, each pointing at the entities among its arguments.
UNWIND range(0, size($properties) - 1) AS i
CREATE (node:{{label}} {load: $load})
SET node += $shared, node += $properties[i]
WITH node, $arguments[i] AS arguments
UNWIND range(0, size($positions) - 1) AS j
MATCH (entity) WHERE elementId(entity) = arguments[j] AND entity.load = $load
CREATE (node)-[:{{type}} {position: $positions[j]}]->(entity)
RETURN size($properties) * size($positions) - count(*) AS missed
