// Points some entities or examples at a level, with one prediction each.
MATCH (level:GsLevel {run: $run, index: $index})
UNWIND range(0, size($nodes) - 1) AS i
MATCH (entity) WHERE elementId(entity) = $nodes[i] AND entity.load = $load
CREATE (entity)-[prediction:{{type}}]->(level)
SET prediction = $predictions[i]
RETURN size($nodes) - count(*) AS missed
