// Deletes predictions that a later one repeats, but for any that the user's own nodes are linked to.
UNWIND $nodes AS id
MATCH (node:GsPrediction) WHERE elementId(node) = id AND NOT EXISTS { (node)--(:{{not_ours}}) }
DETACH DELETE node
