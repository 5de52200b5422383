// What does the run predict? Ten test examples. For null, put a run's id or an example's.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL MATCH (:GsLevel {run: run.id, index: run.final_level})<-[own:PREDICTED]-(entity)
WHERE entity_id IS NULL OR entity.gs_name = entity_id
WITH run, own, entity ORDER BY own.role <> 'test', entity.gs_name LIMIT 10
// Of two classes, the stored probability is the positive one's.
WITH *, CASE WHEN size(run.classes) = 2 AND coalesce(own.value <> run.positive, own.probability < 0.5)
             THEN 1 - own.probability ELSE own.probability END AS confidence
RETURN CASE WHEN run IS NULL THEN 'Nothing to show: no such run is stored.'
            ELSE coalesce(entity.gs_name, 'Nothing to show: the run has no such example.') END AS id,
       CASE run.classes WHEN [] THEN round(own.value, 3) ELSE own.value END AS predicted,
       round(confidence, 3) AS confidence, own.actual AS actual,
       CASE WHEN own.actual IS NULL THEN null
            WHEN run.classes = [] THEN 'off by ' + toString(round(abs(own.value - own.actual), 3))
            WHEN own.value = own.actual THEN 'right' ELSE 'wrong' END AS outcome,
       own.role AS role
