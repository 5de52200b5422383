// Creates entities of one type, with the facts and labels that are their properties.
// Most come as columns, and those that few entities have as a map for each.
// Browser captions a node by a property whose name ends in "name".
WITH [{{columns}}] AS columns
UNWIND range(0, size($ids) - 1) AS i
CREATE (entity:GsEntity:{{label}} {load: $load, id: $ids[i], gs_name: $ids[i], {{properties}} })
{{set_rare}}
WITH i, elementId(entity) AS node ORDER BY i
RETURN collect(node) AS nodes
