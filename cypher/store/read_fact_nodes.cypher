// One page of the facts that are nodes, by predicate and world.
MATCH (fact:GsFact {load: $load})
WITH fact ORDER BY elementId(fact) SKIP $skip LIMIT $size
RETURN fact.predicate AS predicate, fact.world AS world, collect(properties(fact)) AS nodes
