// Stores votes that were tallied in memory, just as write.cypher would have.
MATCH (level:GsLevel {run: $run, index: $index})
UNWIND range(0, size($nodes) - 1) AS place
MATCH (entity) WHERE elementId(entity) = $nodes[place]
WITH entity, level, $predicates AS predicates, $votes[place] AS votes
{{stack}}
