// Cuts all that was found as `item` into pages, for the subquery that follows. The server sends
// each answer as it is ready. Columns come back far faster than rows.
WITH collect(item) AS items
UNWIND range(0, size(items) - 1, $size) AS first
WITH items[first..first + $size] AS page, first, size(items) AS total
WHERE first < total
CALL (page)
