// Which properties of the user's nodes graphstack has written, and with what values.
MATCH (record:GsScores)
RETURN record.label AS label, record.property AS property, record.written AS written
