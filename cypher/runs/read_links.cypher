// One page of a level's predictions or stacked predicates. An example node has several ids.
MATCH (:GsLevel {run: $run, index: $index})<-[link:{{type}}]-(entity)
WITH link, entity ORDER BY elementId(link) SKIP $skip LIMIT $size
RETURN collect(CASE WHEN entity:GsEntity THEN [entity.id] ELSE entity.ids END) AS ids,
       collect(entity.world) AS worlds,
       collect([field IN $fields | link[field]]) AS values
