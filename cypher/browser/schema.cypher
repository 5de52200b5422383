// What does the schema look like? Each kind of link in each dataset, with its count.
// For a picture of the whole database: CALL db.schema.visualization()
OPTIONAL MATCH (dataset:GsDataset)
OPTIONAL MATCH (start:GsEntity {load: dataset.load})
OPTIONAL MATCH (start)-[link]->(end:GsEntity)
RETURN coalesce(dataset.name, 'Nothing to show: no dataset is loaded.') AS dataset,
       [each IN labels(start) WHERE each <> 'GsEntity'][0] AS start,
       type(link) AS relationship, [each IN labels(end) WHERE each <> 'GsEntity'][0] AS end,
       count(DISTINCT start) AS entities, count(link) AS links
ORDER BY dataset, start, relationship, end
