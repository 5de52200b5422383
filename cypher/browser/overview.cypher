// Ten test examples among their neighbours. The Table tab has what the run predicts for them.
// For null, put a run's id or an entity's.
WITH null AS run_id, null AS entity_id
MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
MATCH (:GsLevel {run: run.id, index: run.final_level})<-[own:PREDICTED]-(entity)
WHERE entity_id IS NULL OR entity.gs_name = entity_id
WITH run, own, entity ORDER BY own.role <> 'test', entity.gs_name LIMIT 10
// Levels are left out of the picture: Browser would add an arrow for every stacked predicate.
RETURN entity.gs_name AS id, own.role AS role, own.actual AS actual, own.value AS predicted,
       own.probability AS probability, entity,
       COLLECT {
         MATCH step = (entity)-[link]-(:GsEntity)
         WHERE type(link) IN run.relationship_types OR link:HAS_ARGUMENT
         RETURN step LIMIT 6
       } AS neighbours
