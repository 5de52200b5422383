"""Smokers and their friends, with the smoking of some left unrecorded."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit


def smokers(people=300, hidden=0.3, seed=0):
    """The tables, and who truly smokes. Stress and circles of friends cause smoking, and one's own
    smoking and that of friends cause cancer."""
    random = np.random.default_rng(seed)
    circle, stressed = np.arange(people) // 10, random.random(people) < 0.4
    habit = random.normal(0, 1.5, circle.max() + 1)[circle]
    smokes = random.random(people) < expit(habit + 2 * stressed - 1)
    first = np.repeat(np.arange(people), 2)
    second = np.minimum(circle[first] * 10 + random.integers(10, size=len(first)), people - 1)
    pairs = np.unique(np.concatenate([[first, second], [second, first]], axis=1), axis=1)
    first, second = pairs[:, pairs[0] != pairs[1]]
    friends = sparse.csr_array((np.ones(len(first)), (first, second)), (people, people))
    around = friends @ smokes / np.maximum(friends.sum(axis=1), 1)
    cancer = random.random(people) < expit(3 * smokes + 3 * around - 3)
    ids = np.array([f"p{number}" for number in range(people)])
    recorded = pd.array(smokes, "boolean")
    recorded[random.random(people) < hidden] = None
    columns = {"id": ids, "stressed": stressed, "smokes": recorded, "cancer": cancer}
    links = pd.DataFrame({"person_id": ids[first], "friend_id": ids[second]})
    return {"people": pd.DataFrame(columns), "friends": links}, pd.Series(smokes, ids)
