// The element ids of a load's entities of one type.
MATCH (item:GsEntity:{{label}} {load: $load})
{{each_page}} {
  UNWIND page AS entity
  RETURN entity.world AS world, collect(entity.id) AS ids, collect(elementId(entity)) AS nodes
}
RETURN first, total, world, ids, nodes
