// Locks the record of what graphstack has written to one property of the user's nodes.
MERGE (record:GsScores {name: $name})
SET record.touched = timestamp()
RETURN record.written AS written
