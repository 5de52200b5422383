// One step: each entity passes its scores along its links.
WITH node, about, sqrt({{continues}} / (size(about.others) + 1)) AS scale
WITH node, about{.*, scale: scale} AS about, {{sent}} AS sent
UNWIND [node] + about.others AS next
WITH next, head(collect(CASE WHEN next = node THEN about END)) AS about,
     collect(CASE WHEN {{hears}} THEN sent END) AS heard
WITH next AS node, about, [i IN range(0, size(about.own) - 1) |
     reduce(total = 0.0, each IN heard | total + each[i])] AS heard
WITH node, about{.*, {{reach}}: {{kept}}} AS about
