// Creates the relationships of one predicate. Each node is looked up once, however many it has.
WITH split($ends.nodes, '\n') AS ids
CALL (ids) {
  UNWIND range(0, size(ids) - 1) AS i
  WITH i, ids[i] AS id
  MATCH (node) WHERE elementId(node) = id AND node.load = $load
  WITH i, node ORDER BY i
  RETURN collect(node) AS nodes
}
WITH nodes, size(ids) - size(nodes) AS missed
CALL (nodes, missed) {
  WITH nodes, toIntegerList(split($ends.places, ',')) AS places, [{{columns}}] AS columns
  WHERE missed = 0
  UNWIND range(0, size(places) / 2 - 1) AS i
  WITH i, columns, nodes[places[2 * i]] AS start, nodes[places[2 * i + 1]] AS end
  CREATE (start)-[:{{type}} { {{properties}} }]->(end)
}
RETURN missed
