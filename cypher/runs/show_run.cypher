// The last step of a run, which makes it exist.
CREATE (run:GsRun {id: $run})
SET run += $properties
WITH run
MATCH (level:GsLevel {run: $run})
CREATE (run)-[:{{type}}]->(level)
