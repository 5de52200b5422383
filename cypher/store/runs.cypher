// Every finished run, and the load that it keeps.
MATCH (run:GsRun)
RETURN run.id AS id, run.load AS load, run.format_version AS format_version,
       run.dataset AS dataset, run.promoted IS NOT NULL AS promoted,
       EXISTS { (:GsDataset {load: run.load}) } AS is_current
ORDER BY run.created, id
