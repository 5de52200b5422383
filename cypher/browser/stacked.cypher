// The stacked predicates: what each example was told, at each level, beside its prediction.
// For null, put a run's id or an entity's.
WITH null AS run_id, null AS entity_id
MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
MATCH (run)-[:HAS_LEVEL]->(level:GsLevel)<-[own:PREDICTED]-(entity)
WHERE level.source IS NOT NULL AND (entity_id IS NULL OR entity.gs_name = entity_id)
WITH level, own, entity ORDER BY entity.gs_name, level.index LIMIT 100
MATCH (entity)-[stacked:STACKED]->(level)
RETURN entity.gs_name AS id, level.index AS level, stacked.predicate AS predicate,
       stacked.value AS value, stacked.values AS values, own.value AS predicted, own.role AS role
ORDER BY id, level, predicate
