MATCH (level:GsLevel {run: {{run}}})<-[own:PREDICTED]-(entity)
WHERE level.index IN {{levels}}
// The voters are found once, and then heard at each level.
WITH entity, collect([level, own, 'ballot_' + own.poll]) AS hearings
OPTIONAL CALL (entity) {
{{template}}
}
UNWIND hearings AS hearing
WITH entity, voter, weight, hearing[0] AS level, hearing[1] AS own, hearing[2] AS poll
// Each fold has its own poll, in which none of its labels is used.
OPTIONAL MATCH (voter)-[cast:PREDICTED]->(level)
WHERE voter <> entity AND voter.world = entity.world
WITH entity, level, own, weight, cast[poll] AS ballot
WITH entity, level, own, ballot, CASE WHEN ballot IS NOT NULL THEN weight END AS weight
WITH entity, level, own, count(weight) AS voters, sum(weight) AS total,
     [{{sums}}] AS sums
WITH entity, level, own, voters, total, {{predicates}} AS predicates,
     [i IN range(0, size(sums) - 1) | {{value}}] AS votes
