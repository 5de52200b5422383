// The element ids of one page of a load's entities. Columns come back far faster than rows.
MATCH (entity:GsEntity {load: $load})
WITH entity ORDER BY elementId(entity) SKIP $skip LIMIT $size
RETURN [label IN labels(entity) WHERE label IN $labels][0] AS label, entity.world AS world,
       collect(entity.id) AS ids, collect(elementId(entity)) AS nodes
