// Who voted for one example at a level, with what weight, and what each said.
MATCH (run:GsRun {id: {{run}}})-[:HAS_LEVEL]->(level {index: {{level}}})<-[own:PREDICTED]-(entity)
WHERE entity.gs_name = {{entity}}
OPTIONAL CALL (entity, level, own) {
CALL (entity) {
{{template}}
}
MATCH (voter)-[cast:PREDICTED]->(level)
WHERE voter <> entity AND voter.world = entity.world AND cast['ballot_' + own.poll] IS NOT NULL
RETURN voter, weight, cast.actual AS label, cast['ballot_' + own.poll] AS ballot
}
WITH *, reduce(best = 0, i IN range(1, coalesce(size(ballot), 0) - 1) |
  CASE WHEN ballot[i] > ballot[best] THEN i ELSE best END) AS best
WITH *, coalesce(run.classes[best], ballot[0]) AS said,
  CASE WHEN run.classes <> [] THEN ballot[best] END AS sureness, weight AS exact
RETURN entity.gs_name AS id, {{name}} AS template,
  coalesce(voter.gs_name, 'Nothing to show: this example has no voter.') AS voter,
  round(weight, 6) AS weight, CASE run.classes WHEN [] THEN round(said, 3) ELSE said END AS says,
  round(sureness, 3) AS confidence,
  CASE WHEN voter IS NULL THEN null
    WHEN level.uses_labels AND said = label AND coalesce(sureness, 1) = 1 THEN 'label'
    ELSE 'prediction' END AS basis,
  CASE WHEN own.role = 'out_of_fold' THEN 'out of fold, so explain differs'
    WHEN own.role = 'test' AND run.settings CONTAINS '"refit": true'
    THEN 'before the refit, so explain differs' ELSE '' END AS note,
  entity.world AS world
ORDER BY exact DESC, voter
