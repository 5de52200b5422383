// Points some entities or examples at a level: one prediction each, and their stacked predicates.
MATCH (level:GsLevel {run: $run, index: $index})
UNWIND range(0, size($nodes) - 1) AS i
MATCH (entity) WHERE elementId(entity) = $nodes[i] AND entity.load = $load
CREATE (entity)-[prediction:{{predicted}}]->(level)
SET prediction = $predictions[i]
FOREACH (j IN range(0, size($predicates) - 1) |
  CREATE (entity)-[:{{stacked}} {predicate: $predicates[j], value: $values[i][j]}]->(level)
)
RETURN size($nodes) - count(*) AS missed
