// Gives stored predictions new scores, and points them at the entities of this load.
// The nodes stay, and with them any note or link that the user added.
UNWIND range(0, size($nodes) - 1) AS i
MATCH (node:GsPrediction) WHERE elementId(node) = $nodes[i] AND node.ids = $properties[i].ids
SET node.load = $load, node.score = null, node.probability = null, node.probabilities = null
SET node += $shared, node += $properties[i]
WITH node, $arguments[i] AS arguments
CALL (node) { MATCH (node)-[earlier:HAS_ARGUMENT|GS_HAS_ARGUMENT]->(:GsEntity) DELETE earlier }
UNWIND range(0, size($positions) - 1) AS j
MATCH (entity) WHERE elementId(entity) = arguments[j] AND entity.load = $load
CREATE (node)-[:{{type}} {position: $positions[j]}]->(entity)
RETURN size($properties) * size($positions) - count(*) AS missed
