// A load's entities, by type and world. Each property is a column: its name, the places of the
// entities that have it unless all do, and its values. Times come as seconds, which is far faster.
MATCH (item:GsEntity {load: $load})
{{each_page}} {
  UNWIND page AS entity
  WITH [label IN labels(entity) WHERE label IN $labels][0] AS label, properties(entity) AS node
  WITH label, node.world AS world, collect(node) AS nodes
  CALL (nodes) {
    UNWIND range(0, size(nodes) - 1) AS place
    WITH place, nodes[place] AS node
    UNWIND [key IN keys(node) WHERE NOT key IN ['dataset', 'gs_name', 'load', 'world']] AS key
    RETURN key, collect(place) AS places, collect(node[key]) AS values
  }
  WITH label, world, key, size(nodes) AS entities,
       CASE WHEN size(places) < size(nodes) THEN places END AS places,
       CASE
         WHEN values[0] IS :: ZONED DATETIME
         THEN [time IN values | (time.epochSeconds * 1000000 + time.microsecond) / 1e6]
         ELSE values
       END AS values
  RETURN label, world, entities, collect([key, places, values]) AS columns
}
RETURN first, total, label, world, entities, columns
