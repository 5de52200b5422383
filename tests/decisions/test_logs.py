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


@pytest.mark.parametrize(
    ("machines", "levels"),
    [("abcd", ["low", "mid", "high"]), ("1234", range(0, 99, 2)), ("1234", [1, 2, 3, 4])],
)
def test_values_that_look_like_objects_can_be_tested(machines, levels, tmp_path):
    random, lines, states = np.random.default_rng(0), [], []
    for number in range(60):
        risks = dict(zip(machines, random.choice(levels[:-1], 4), strict=True))
        risks[worst := random.choice(list(machines))] = levels[-1]
        facts = [("risk", *each) for each in risks.items()]
        facts += [("load", each, random.choice(levels)) for each in machines]
        lines += [f"{name}(s{number}, {machine}, {value})." for name, machine, value in facts]
        lines.append(f"fix(s{number}, {worst}).")
        states.append((facts, ("fix", worst)))
    (tmp_path / "log.pl").write_text("\n".join(lines[: 9 * 40]))
    gs.train(demonstrations=tmp_path / "log.pl", actions=["fix"], out=tmp_path / "p.json")
    policy = gs.load_policy(tmp_path / "p.json")
    assert [policy.act(facts) for facts, _ in states[40:]] == [best for _, best in states[40:]]


@pytest.mark.parametrize("lows", [20, 14])
def test_choices_that_no_fact_mentions_are_offered_or_refused(lows, tmp_path):
    path = tmp_path / "log.pl"
    chosen = ["wait(s{})"] * 14 + ["set(s{}, low)"] * lows + ["set(s{}, high)"] * (28 - lows)
    path.write_text(" ".join(f"heat(s{n}, {n}). {a.format(n)}." for n, a in enumerate(chosen)))
    gs.train(demonstrations=path, actions=["set", "wait"], out=tmp_path / "p.json")
    found = [gs.load_policy(tmp_path / "p.json").act([("heat", heat)]) for heat in (5, 21, 40)]
    assert found == [("wait",), ("set", "low"), ("set", "high")]

    path.write_text("load(s1, a, 0.5). fix(s1, a). load(s2, a, 0.1). fix(s2, b).")
    with pytest.raises(gs.GraphstackError, match="s2: fix takes b, which is in none"):
        gs.train(demonstrations=path, actions=["fix"])
