// The examples that are nodes. Those of runs come and go, so they are not counted.
MATCH (item:GsExample {load: $load})
WHERE item.run IS NULL AND NOT item:GsEntity
{{each_page}} {
  UNWIND page AS example
  RETURN example.target AS target, example.world AS world,
         collect([example.ids, example.label, example.split, example.weight]) AS rows
}
RETURN first, total, target, world, rows
