// Who voted for this example, with what weight, and what did each say?
// For null, put a run's id or an example's. This covers adjacent, depth and hlfl along all
// relations; for any other template, it gives the command that writes that one's query.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL MATCH (level:GsLevel {run: run.id, index: run.final_level})<-[own:PREDICTED]-(entity)
WHERE entity_id IS NULL OR entity.gs_name = entity_id
WITH run, run.relationship_types AS types, level, own, entity
ORDER BY own.role <> 'test', entity.gs_name LIMIT 1
OPTIONAL CALL (level) {
  UNWIND level.templates AS template WITH template WHERE template <> '' RETURN DISTINCT template
}
WITH *, CASE
          WHEN NOT entity:GsEntity THEN null
          WHEN template = 'adjacent' THEN 1
          WHEN template =~ 'depth:[0-9]+' THEN toInteger(substring(template, 6))
          WHEN template IN ['hlfl', 'hlfl:shortestpath'] THEN Infinity
        END AS reach
OPTIONAL CALL (entity, types, level, own, reach) {
  CALL (entity, types) {
    MATCH path = (entity)-[*1..]-(voter:GsEntity)
    WHERE all(link IN relationships(path) WHERE type(link) IN types)
    WITH voter, min(length(path)) AS distance
    RETURN voter, distance
  }
  MATCH (voter)-[cast:PREDICTED]->(level)
  WHERE voter <> entity AND distance <= reach AND cast['ballot_' + own.poll] IS NOT NULL
  RETURN voter, cast.actual AS label, cast['ballot_' + own.poll] AS ballot,
         CASE reach WHEN Infinity THEN 1.0 / distance ELSE 1.0 END AS weight
}
WITH *, reduce(best = 0, i IN range(1, coalesce(size(ballot), 0) - 1) |
               CASE WHEN ballot[i] > ballot[best] THEN i ELSE best END) AS best
WITH *, coalesce(run.classes[best], ballot[0]) AS said,
     CASE WHEN run.classes <> [] THEN ballot[best] END AS sureness
RETURN entity.gs_name AS id, template,
       coalesce(voter.gs_name, 'Nothing to show: ' + CASE
         WHEN run IS NULL THEN 'no such run is stored.'
         WHEN entity IS NULL THEN 'the run has no such example.'
         WHEN template IS NULL THEN 'this run is not stacked.'
         WHEN reach IS NULL THEN 'for this template, run graphstack browse --entity ID.'
         ELSE 'this example has no voter.' END) AS voter,
       round(weight, 6) AS weight,
       CASE run.classes WHEN [] THEN round(said, 3) ELSE said END AS says,
       round(sureness, 3) AS confidence,
       CASE WHEN voter IS NULL THEN null
            WHEN level.uses_labels AND said = label AND coalesce(sureness, 1) = 1 THEN 'label'
            ELSE 'prediction' END AS basis,
       CASE WHEN own.role = 'out_of_fold' THEN 'out of fold, so explain differs'
            WHEN own.role = 'test' AND run.settings CONTAINS '"refit": true'
            THEN 'before the refit, so explain differs' ELSE '' END AS note,
       entity.world AS world
ORDER BY template, weight DESC, voter
