// A run's levels, and the test scores of each. For the first null, put a run's id.
WITH null AS run_id, null AS entity_id
OPTIONAL MATCH (run:GsRun) WHERE run_id IS NULL OR run.id = run_id
WITH run, entity_id ORDER BY run.created DESC LIMIT 1
OPTIONAL MATCH (run)-[:HAS_LEVEL]->(level:GsLevel)
RETURN coalesce(run.id, 'Nothing to show: no such run is stored.') AS run,
       level.index AS level, level.uses_labels AS uses_labels,
       COLLECT { UNWIND level.templates AS each WITH each WHERE each <> '' RETURN DISTINCT each }
         AS templates,
       [name IN ['accuracy', 'f1', 'auc_roc', 'auc_pr', 'rmse', 'r2'] WHERE level[name] IS NOT NULL
        | name + ' ' + toString(round(level[name], 3))] AS scores
ORDER BY level
