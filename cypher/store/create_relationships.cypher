// Creates the relationships of one predicate, from aligned lists of element ids and values.
UNWIND range(0, size($starts) - 1) AS i
MATCH (start) WHERE elementId(start) = $starts[i] AND start.load = $load
MATCH (end) WHERE elementId(end) = $ends[i] AND end.load = $load
CREATE (start)-[:{{type}} { {{properties}} }]->(end)
RETURN size($starts) - count(*) AS missed
