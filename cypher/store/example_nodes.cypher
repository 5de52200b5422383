// The element ids of a target's examples: the dataset's own, and those made for this run.
MATCH (item:GsExample {load: $load})
WHERE item.target = $target AND (item.run IS NULL OR item.run = $run)
{{each_page}} {
  UNWIND page AS example
  RETURN collect(example.world) AS worlds, collect(example.ids) AS ids,
         collect(elementId(example)) AS nodes
}
RETURN first, total, worlds, ids, nodes
