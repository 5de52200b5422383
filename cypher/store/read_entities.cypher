// One page of a load's entities, by type and world.
MATCH (entity:GsEntity {load: $load})
WITH entity ORDER BY elementId(entity) SKIP $skip LIMIT $size
RETURN [label IN labels(entity) WHERE label IN $labels][0] AS label, entity.world AS world,
       collect(properties(entity)) AS nodes
