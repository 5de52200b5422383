// Gives a row if a relationship of this type leads to one of the user's own nodes.
// All of graphstack's lead to an entity or a level, and Neo4j keeps these counts, so that
// relationships are searched only where they differ.
CALL () { MATCH ()-[link:{{type}}]->() RETURN count(link) AS links }
CALL () { MATCH ()-[link:{{type}}]->(:GsEntity) RETURN count(link) AS to_entities }
CALL () { MATCH ()-[link:{{type}}]->(:GsLevel) RETURN count(link) AS to_levels }
WITH links WHERE links <> to_entities + to_levels
MATCH ()-[:{{type}}]->(:{{not_ours}})
RETURN true AS used
LIMIT 1
