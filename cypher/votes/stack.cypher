// Of several classes, `predicate` and `value` are the winner's, and `values` has them all.
WITH entity, level, predicates, votes,
     [i IN range(0, size(votes) - 1) WHERE size(votes) = 1
        OR all(other IN votes WHERE other <= toFloatOrNull(votes[i]) + 1e-9)][0] AS winner
{{verb}} (entity)-[stacked:{{type}} {template: {{name}}}]->(level)
SET stacked.predicate = predicates[winner], stacked.value = votes[winner],
    stacked.values = CASE WHEN size(votes) > 1 THEN votes END
RETURN count(stacked) AS written
