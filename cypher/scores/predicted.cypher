// What each level of each run, and each `predict --write`, says of some entities of a load.
MATCH (entity:GsEntity:{{label}} {load: $load})
WHERE entity.id IN $ids
CALL (entity) {
  MATCH (entity)-[said:PREDICTED|GS_PREDICTED]->(level:GsLevel)
  RETURN [level.run, level.index] AS source, said {.value, .score, .probability, .probabilities} AS said
  UNION ALL
  MATCH (entity)<-[:HAS_ARGUMENT|GS_HAS_ARGUMENT]-(said:GsPrediction)
  RETURN [said.model] AS source, said {.value, .score, .probability, .probabilities} AS said
}
RETURN source, collect(entity.id) AS ids,
       collect([said.value, coalesce(said.probability, said.score)] + coalesce(said.probabilities, [])) AS said
