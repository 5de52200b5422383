// Votes: for each example of a level, its voters' ballots put together by one template.
{{tally}}
UNWIND range(0, size(votes) - 1) AS i
RETURN entity.gs_name AS id, entity.world AS world, own.role AS role, predicates[i] AS predicate,
       votes[i] AS value, voters, total AS weight
ORDER BY id, world, predicate
