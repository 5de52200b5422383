// The constraints and indexes that graphstack adds to a database, all on labels of its own.
CREATE CONSTRAINT gs_dataset_name IF NOT EXISTS FOR (n:GsDataset) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT gs_load_load IF NOT EXISTS FOR (n:GsLoad) REQUIRE n.load IS UNIQUE;
CREATE CONSTRAINT gs_claim_id IF NOT EXISTS FOR (n:GsClaim) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT gs_run_id IF NOT EXISTS FOR (n:GsRun) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT gs_scores_name IF NOT EXISTS FOR (n:GsScores) REQUIRE n.name IS UNIQUE;
CREATE INDEX gs_entity_load IF NOT EXISTS FOR (n:GsEntity) ON (n.load);
CREATE INDEX gs_fact_load IF NOT EXISTS FOR (n:GsFact) ON (n.load);
CREATE INDEX gs_example_load IF NOT EXISTS FOR (n:GsExample) ON (n.load);
CREATE INDEX gs_example_run IF NOT EXISTS FOR (n:GsExample) ON (n.run);
CREATE INDEX gs_level_run IF NOT EXISTS FOR (n:GsLevel) ON (n.run);
CREATE INDEX gs_prediction_load IF NOT EXISTS FOR (n:GsPrediction) ON (n.load);
CREATE INDEX gs_prediction_run IF NOT EXISTS FOR (n:GsPrediction) ON (n.run);
