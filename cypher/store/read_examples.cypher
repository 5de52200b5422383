// One page of the examples that are nodes. Those of runs come and go, so they are not counted.
MATCH (example:GsExample {load: $load})
WHERE example.run IS NULL AND NOT example:GsEntity
WITH example ORDER BY elementId(example) SKIP $skip LIMIT $size
RETURN example.target AS target, example.world AS world,
       collect([example.ids, example.label, example.split, example.weight]) AS rows
