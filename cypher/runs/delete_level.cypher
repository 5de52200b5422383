// Deletes a level that served only to take one round of votes.
MATCH (level:GsLevel {run: $run, index: $index})
DETACH DELETE level
