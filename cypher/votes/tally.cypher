MATCH (level:GsLevel {run: {{run}}})<-[own:PREDICTED]-(entity)
WHERE level.index IN {{levels}}
// Each fold has its own poll, in which none of its labels is used.
WITH entity, entity.world AS world, collect([level, own, 'ballot_' + own.poll]) AS hearings
OPTIONAL CALL (entity) {
{{template}}
}
// The voters are found once for all levels, and each one's ballots are read once.
WITH voter, collect([entity, world, weight, hearings]) AS audience
WITH voter, voter.world AS home, audience,
     [(voter)-[cast:PREDICTED]->(at:GsLevel {run: {{run}}}) | [at, properties(cast)]] AS casts
UNWIND audience AS listener
UNWIND listener[3] AS hearing
WITH listener[0] AS entity, hearing[0] AS level, hearing[1] AS own, listener[2] AS weight,
     CASE WHEN voter <> listener[0] AND home = listener[1]
          THEN [cast IN casts WHERE cast[0] = hearing[0]][0][1][hearing[2]] END AS ballot
WITH entity, level, own, ballot, CASE WHEN ballot IS NOT NULL THEN weight END AS weight
WITH entity, level, own, count(weight) AS voters, sum(weight) AS total,
     [{{sums}}] AS sums
WITH entity, level, own, voters, total, {{predicates}} AS predicates,
     [i IN range(0, size(sums) - 1) | {{value}}] AS votes
