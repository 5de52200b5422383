// The nodes of a load or a run, and how many relationships each has in one direction.
MATCH (item:{{label}} { {{key}}: $value })
{{each_page}} {
  UNWIND page AS node
  RETURN collect(elementId(node)) AS nodes, collect(COUNT { (node){{link}}() }) AS links
}
RETURN first, total, nodes, links
