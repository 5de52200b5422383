// The stacked predicates: what each example was told, at each level, beside its prediction.
// For null, put a run's id or an example's.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL CALL (run, entity_id) {
  MATCH (run)-[:HAS_LEVEL]->(level:GsLevel)<-[own:PREDICTED]-(entity)
  WHERE level.source IS NOT NULL AND (entity_id IS NULL OR entity.gs_name = entity_id)
  WITH level, own, entity ORDER BY entity.gs_name, level.index LIMIT 100
  MATCH (entity)-[stacked:STACKED]->(level)
  RETURN entity, level, own, stacked
}
RETURN coalesce(entity.gs_name, 'Nothing to show: ' + CASE
         WHEN run IS NULL THEN 'no such run is stored.'
         WHEN run.final_level = 0 THEN 'this run is not stacked.'
         WHEN entity_id IS NULL THEN 'the votes of this run have been deleted.'
         ELSE 'the run has no votes for this example.' END) AS id,
       level.index AS level, stacked.predicate AS predicate,
       CASE WHEN stacked.value IS :: FLOAT THEN round(stacked.value, 3) ELSE stacked.value END AS value,
       CASE run.classes WHEN [] THEN round(own.value, 3) ELSE own.value END AS predicted,
       own.role AS role
ORDER BY id, level, predicate
