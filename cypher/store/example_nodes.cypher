// The element ids of a target's examples: the dataset's own, and those made for this run.
MATCH (example:GsExample {load: $load})
WHERE example.target = $target AND (example.run IS NULL OR example.run = $run)
WITH example ORDER BY elementId(example) SKIP $skip LIMIT $size
RETURN collect(example.world) AS worlds, collect(example.ids) AS ids,
       collect(elementId(example)) AS nodes
