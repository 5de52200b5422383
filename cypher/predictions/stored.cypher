// What one model has stored for a target, on any load of a dataset. Format 1 kept no target or time.
MATCH (load:GsLoad {name: $dataset})
MATCH (prediction:GsPrediction {load: load.load, model: $model})
WHERE coalesce(prediction.target, $target) = $target
WITH prediction ORDER BY coalesce(prediction.created.epochMillis, 0), elementId(prediction)
RETURN collect(elementId(prediction)) AS nodes, collect(prediction.world) AS worlds,
       collect(prediction.ids) AS ids
