// A level's predictions or stacked predicates. An example node has several ids.
MATCH (:GsLevel {run: $run, index: $index})<-[item:{{type}}]-()
{{each_page}} {
  UNWIND page AS link
  WITH link, startNode(link) AS entity
  RETURN collect(CASE WHEN entity:GsEntity THEN [entity.id] ELSE entity.ids END) AS ids,
         collect(entity.world) AS worlds,
         collect([field IN $fields | link[field]]) AS values
}
RETURN first, total, ids, worlds, values
