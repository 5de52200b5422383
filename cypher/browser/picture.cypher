// One example among a few of its neighbours. For null, put a run's id or an example's.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL MATCH (:GsLevel {run: run.id, index: run.final_level})<-[own:PREDICTED]-(entity)
WHERE entity_id IS NULL OR entity.gs_name = entity_id
WITH run, entity ORDER BY own.role <> 'test', entity.gs_name LIMIT 1
// Levels are left out: Browser would add an arrow for every stacked predicate.
RETURN CASE WHEN run IS NULL THEN 'Nothing to show: no such run is stored.'
            ELSE coalesce(entity, 'Nothing to show: the run has no such example.') END AS entity,
       COLLECT {
         MATCH step = (entity)-[link]-(:GsEntity)
         WHERE type(link) IN run.relationship_types OR link:HAS_ARGUMENT
         RETURN step LIMIT 6
       } AS neighbours
