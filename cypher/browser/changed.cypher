// Whose prediction did stacking change, and was that for the better?
// For null, put a run's id or an example's.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL CALL (run, entity_id) {
  MATCH (:GsLevel {run: run.id, index: run.final_level})<-[after:PREDICTED]-(entity)
  MATCH (entity)-[before:PREDICTED {role: after.role}]->(:GsLevel {run: run.id, index: 0})
  WHERE after.value <> before.value AND (entity_id IS NULL OR entity.gs_name = entity_id)
  RETURN entity, before, after
}
RETURN coalesce(entity.gs_name, 'Nothing to show: ' + CASE
         WHEN run IS NULL THEN 'no such run is stored.'
         WHEN run.final_level = 0 THEN 'this run is not stacked.'
         WHEN entity_id IS NULL THEN 'stacking changed no prediction.'
         ELSE 'stacking did not change the prediction for this example.' END) AS id,
       after.role AS role, after.actual AS actual,
       CASE run.classes WHEN [] THEN round(before.value, 3) ELSE before.value END AS before,
       CASE run.classes WHEN [] THEN round(after.value, 3) ELSE after.value END AS after,
       CASE
         WHEN entity IS NULL THEN null
         WHEN after.actual IS NULL THEN 'unknown'
         WHEN run.classes = [] THEN
           CASE WHEN abs(after.value - after.actual) < abs(before.value - after.actual)
                THEN 'better' ELSE 'worse' END
         WHEN after.value = after.actual THEN 'better'
         WHEN before.value = after.actual THEN 'worse'
         ELSE 'still wrong'
       END AS outcome
ORDER BY role <> 'test', outcome, id
