// The finished runs with this id or of this dataset, or all; oldest first, without their models.
MATCH (run:GsRun)
WHERE $name IS NULL OR $name IN [run.id, run.dataset]
RETURN run {.*, model: null} AS run,
       EXISTS { (:GsDataset {load: run.load}) } AS is_current,
       COLLECT {
         MATCH (run)-[:HAS_LEVEL|GS_HAS_LEVEL]->(level:GsLevel)
         RETURN properties(level) ORDER BY level.index
       } AS levels
ORDER BY run.created, run.id
