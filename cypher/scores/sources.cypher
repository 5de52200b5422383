// The finished loads, whose schemas say which graph they are copies of.
MATCH (load:GsLoad)
WHERE load.format_version IN $versions AND load.loaded IS NOT NULL AND load.condemned IS NULL
RETURN load.schema AS schema
