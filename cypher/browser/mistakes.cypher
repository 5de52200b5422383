// Where is the model wrong? The test examples, surest mistakes or largest errors first.
// For null, put a run's id or an example's.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL MATCH (:GsLevel {run: run.id, index: run.final_level})<-[own:PREDICTED {role: 'test'}]-(entity)
WHERE own.value <> own.actual AND (entity_id IS NULL OR entity.gs_name = entity_id)
// Of two classes, the stored probability is the positive one's.
WITH *, CASE WHEN size(run.classes) = 2 AND coalesce(own.value <> run.positive, own.probability < 0.5)
             THEN 1 - own.probability ELSE own.probability END AS sureness
RETURN coalesce(entity.gs_name, 'Nothing to show: ' + CASE
         WHEN run IS NULL THEN 'no such run is stored.'
         WHEN entity_id IS NULL THEN 'the run is right about every test example.'
         ELSE 'this is not a test example that the run gets wrong.' END) AS id,
       CASE run.classes WHEN [] THEN round(own.value, 3) ELSE own.value END AS predicted,
       round(sureness, 3) AS confidence, own.actual AS actual
ORDER BY CASE run.classes WHEN [] THEN abs(own.value - own.actual) ELSE sureness END DESC, id
