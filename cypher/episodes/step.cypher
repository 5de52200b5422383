// One state of an episode, with its objects. Change the 0 to step through it.
WITH 0 AS step
MATCH (state:GsEntity {dataset: {{dataset}}, id: toString(step)})
OPTIONAL MATCH near = (state)-->(:GsEntity)
RETURN state, collect(near) AS objects_and_next_state,
       [(state)-->(thing:GsEntity)-[fact]->(:GsEntity) WHERE thing.id CONTAINS ' ' | fact] AS facts
