// Gives a row if the run has a prediction for this entity or example. With no id, picks one.
MATCH (:GsLevel {run: $run, index: 0})<-[own:PREDICTED|GS_PREDICTED]-(entity)
WHERE $id IS NULL OR entity.gs_name IN [$id, $spaced]
RETURN entity.gs_name AS id
ORDER BY id <> $id, own.role <> 'test', id
LIMIT 1
