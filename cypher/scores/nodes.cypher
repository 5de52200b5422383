// The user's nodes of one label, with their keys and what the property holds now.
MATCH (node:{{label}}&{{not_ours}})
RETURN collect([elementId(node), node.{{key}}, node.{{property}}]) AS nodes
