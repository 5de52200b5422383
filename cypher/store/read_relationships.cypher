// The facts about two entities that start from one page of a load's entities.
MATCH (start:GsEntity {load: $load})
WITH start ORDER BY elementId(start) SKIP $skip LIMIT $size
WITH start, start.id AS id, start.world AS world
MATCH (start)-[fact:{{types}}]->(end:GsEntity)
RETURN type(fact) AS type, world, collect(id) AS starts, collect(end.id) AS ends,
       collect(properties(fact)) AS properties
