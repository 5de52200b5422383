// Each entity weighs its own facts, which meet their weights by being grouped under one key.
CALL () {
  {{facts}}
  UNION ALL
  WITH {{values}} AS values
  UNWIND {{rows}} AS text
  WITH values, [cell IN split(text, '/') | toFloat(cell)] AS row
  RETURN [toInteger(row[0])] + values[toInteger(row[1])..toInteger(row[2])] AS key,
         null AS holder, row[3..] AS row
}
WITH key, collect(holder) AS holders, head(collect(row)) AS row WHERE row IS NOT NULL
UNWIND holders AS holder
WITH holder.node AS node, holder.example AS example, row,
     CASE WHEN holder.number IS NULL THEN 1.0
          WHEN holder.number < row[1] THEN row[1] - row[2]
          WHEN holder.number > row[3] THEN row[3] - row[2]
          ELSE holder.number - row[2] END AS amount
WITH node, max(example) AS example, toInteger(max(row[0])) AS start,
     collect([weight IN row[4..] | weight * amount]) AS parts
WITH node, {example: example, others: {{others}},
            own: [i IN range(-start, {{width}} - 1 - start) |
                  CASE WHEN i < 0 THEN 0.0
                  ELSE reduce(total = 0.0, part IN parts | total + coalesce(part[i], 0.0)) END]
           } AS about
