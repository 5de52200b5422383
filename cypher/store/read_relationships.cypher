// The facts about two entities. Both ids come in one text, which halves the driver's work.
MATCH (item:GsEntity {load: $load})
{{each_page}} {
  UNWIND page AS start
  WITH start, start.id + $between AS id, start.world AS world
  MATCH (start)-[fact:{{types}}]->(end:GsEntity)
  WITH type(fact) AS type, world, id + end.id AS pair, fact
  RETURN type, world, collect(pair) AS pairs,
         collect(CASE WHEN type IN $with_values THEN properties(fact) END) AS properties
}
RETURN first, total, type, world, pairs, properties
