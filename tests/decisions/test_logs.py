"""A log of steps, as people save it."""

import numpy as np
import pandas as pd
import pytest

import graphstack as gs


def steps():
    heat = np.arange(40) + 0.25
    mode = ["day", "night"] * 20
    is_hot = (heat > 20) & (np.array(mode) == "day")
    return pd.DataFrame({"heat": heat, "mode": mode, "action": np.where(is_hot, "cool", "wait")})


@pytest.mark.parametrize("form", [{"na_rep": "n/a"}, {"sep": ";", "decimal": ",", "na_rep": "?"}])
def test_numbers_stay_numbers(form, tmp_path):
    log = steps()
    log.loc[4, "heat"], log.loc[30, "mode"] = None, "Day"
    log.to_csv(tmp_path / "log.csv", index=False, **form)
    policy = gs.train(demonstrations=tmp_path / "log.csv", node_size=1)
    asked = [(31.33, "DAY"), (3.33, "day"), (31.33, "night")]
    found = [policy.act({"heat": heat, "mode": mode})[0] for heat, mode in asked]
    assert found == ["cool", "wait", "wait"]


def test_a_stray_text_is_refused_with_its_line(tmp_path):
    log = steps().astype({"heat": object})
    log.loc[4, "heat"] = "ERR"
    log.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(gs.GraphstackError, match=r"line 6.*ERR"):
        gs.train(demonstrations=tmp_path / "log.csv")


def test_a_state_unlike_all_logged_ones_is_refused(tmp_path):
    policy = gs.load_policy(gs.train(demonstrations=steps(), node_size=1).save(tmp_path / "p.json"))
    with pytest.raises(gs.GraphstackError, match="never had 'dusk'"):
        policy.act({"heat": 3, "mode": "dusk"})
    with pytest.raises(gs.GraphstackError, match="lacks heat"):
        policy.act({"mode": "day"})


def test_steps_that_share_an_id_are_refused(tmp_path):
    (tmp_path / "log.pl").write_text("broken(s1, a). fix(s1, a). broken(s1, b). fix(s1, b).")
    with pytest.raises(gs.GraphstackError, match="an id of its own"):
        gs.train(demonstrations=tmp_path / "log.pl", actions=["fix"])
