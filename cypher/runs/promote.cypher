// Makes one run of a dataset the promoted one, unless it has been dropped meanwhile.
MATCH (chosen:GsRun {id: $run})
MATCH (run:GsRun {dataset: chosen.dataset})
WITH run, run = chosen AS is_chosen, run.promoted IS NOT NULL AS was_promoted
SET run.promoted = CASE WHEN is_chosen THEN true END
RETURN run.id AS id, was_promoted
