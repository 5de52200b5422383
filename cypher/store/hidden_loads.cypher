// The loads that are not current: unfinished, replaced or dropped.
MATCH (load:GsLoad)
WHERE load.format_version IN $versions AND NOT load:GsDataset
RETURN load.load AS load, load.name AS name
