// Every claim, but for those on loads of a newer format.
MATCH (claim:GsClaim)
WHERE NOT EXISTS { (load:GsLoad {load: claim.load}) WHERE NOT load.format_version IN $versions }
RETURN claim.id AS id, claim.load AS load, claim.run AS run, claim.host AS host, claim.pid AS pid,
       claim.ended IS NOT NULL AS ended, (timestamp() - claim.touched) / 1000 AS silent_seconds
