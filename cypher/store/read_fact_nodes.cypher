// The facts that are nodes, by predicate and world.
MATCH (item:GsFact {load: $load})
{{each_page}} {
  UNWIND page AS fact
  RETURN fact.predicate AS predicate, fact.world AS world, collect(properties(fact)) AS nodes
}
RETURN first, total, predicate, world, nodes
