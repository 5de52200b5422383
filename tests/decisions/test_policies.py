import json
from urllib.parse import parse_qs, urlsplit

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from blocks_world import expert_log, fewest_moves, solved_best

import graphstack as gs
from graphstack.decisions.policies.episodes import Episode
from graphstack.decisions.policies.gradients import visits_of
from graphstack.decisions.policies.states import State
from graphstack.decisions.recipes import recipe_file
from graphstack.engine.scores import scores
from graphstack.report.page import report

TOWERS = str(recipe_file("blocks", "problem.pddl"))


class Thermostat(gym.Env):
    """One step, which pays for heating (5) when it is cold and for resting (6) when it is not."""

    action_space = gym.spaces.Discrete(2, start=5)
    observation_space = gym.spaces.Dict(
        {"room": gym.spaces.Discrete(3), "heat": gym.spaces.Box(0, 1, (1,))}
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"room": self.np_random.integers(3), "heat": self.np_random.random(1)}
        return self.seen, {}

    def step(self, action):
        return self.seen, float((action == 5) == (self.seen["heat"][0] < 0.4)), True, False, {}


@pytest.fixture(scope="module")
def expert():
    return gs.play(gs.plan("blocks", steps=6), sizes="3-6", episodes=20)


@pytest.fixture(scope="module")
def imitator():
    """This erratic expert seldom clears a tall tower, so there is little to learn that from."""
    return gs.train("blocks", demonstrations=expert_log(1, is_tidy=False))


@pytest.fixture(scope="module")
def thermostat():
    names = {"features": ["heat", "room"], "actions": ["warm", "rest"]}
    return gs.train(Thermostat, rounds=5, episodes=200, **names)


def test_a_plan_plays_the_fewest_moves(expert):
    problems = gs.random_problems("blocks", "3-6", 20)
    assert list(map(len, expert)) == list(map(fewest_moves, problems))


@pytest.mark.slow
def test_trials_on_few_blocks_teach_a_policy_for_many(caplog):
    with caplog.at_level("INFO", "graphstack"):
        policy = gs.train("blocks", sizes="3-6", rounds=4, episodes=100, node_size=1)
    curve = policy.history["discounted_return"]
    assert curve[4] > curve[1] + 0.15
    assert "Round 4: return" in caplog.text
    assert solved_best(policy, 12, 20, seed=99) >= 12


@pytest.mark.slow
def test_demonstrations_teach_one_and_trials_go_on_from_it(imitator):
    assert solved_best(imitator, 20, 20) >= 19
    before = len(imitator.history)
    later = gs.train("blocks", sizes=4, policy=imitator, rounds=1, episodes=20, node_size=1)
    assert later.history["source"].tolist() == ["demonstrations"] * before + ["trials"]
    assert later.history["mean_return"].iloc[-1] == 1
    assert len(imitator.history) == before


@pytest.mark.slow
def test_a_log_is_the_same_as_tables_and_as_facts(expert, tmp_path):
    from graphstack.decisions.policies.logs import read_log, visits_in

    expert.save(tmp_path / "log.pl")
    (tmp_path / "tables").mkdir()
    for name, table in expert.to_tables().items():
        table.to_csv(tmp_path / "tables" / f"{name.replace('-', '_')}.csv", index=False)
    played = {pair for each in expert for pair in zip(each.states, each.actions, strict=False)}
    for source in (expert, tmp_path / "log.pl", tmp_path / "tables"):
        visits = visits_in(read_log(source)[0], expert._world)
        assert {each[:2] for each in visits} == {p for p in played if len(p[0].actions) > 1}


@pytest.mark.slow
def test_the_scores_equal_the_engines(imitator, thermostat):
    starts = {imitator: gs.random_problems("blocks", 7, 10), thermostat: Thermostat}
    for policy, problems in starts.items():
        states = [each.states[0] for each in gs.play(policy, problems, max_steps=1)]
        potential, states = policy._potential, list(dict.fromkeys(states))
        choices, ours = potential.choices(states), np.concatenate(potential.scores(states))
        data = choices.dataset()
        for name, places in choices.places.items():
            expected = scores(potential.ensemble(name), data, choices.rows(data, name))[:, 0]
            assert ours[places] == pytest.approx(expected, abs=1e-8)
        assert np.ptp(ours) > 1


@pytest.mark.slow
def test_an_explanation_adds_up_and_cites_true_facts(imitator):
    problem = gs.read_problem("blocks")
    chances = imitator.probabilities(problem)
    for versus in (("move", "d", "c", "e"), ("unstack", "e", "b")):
        found = gs.explain(imitator, problem, outcome="unstack(d,c)", versus=versus)
        gap = sum(r.weight for r in found.rules) - sum(r.weight for r in found.versus_rules)
        odds = chances["unstack", "d", "c"] / chances[versus]
        assert found.gap == pytest.approx(gap, abs=1e-8) == pytest.approx(np.log(odds), abs=1e-7)
    cited = {
        fact
        for rule in imitator.explain(problem, versus="move(d, c, e)").rules
        for fact in rule.facts
    }
    above = {fact for fact in cited if fact.startswith("above")}
    assert above and above <= {"above(d, c)", "above(d, a)", "above(c, a)", "above(e, b)"}
    with pytest.raises(gs.GraphstackError, match="Unknown legal action"):
        imitator.explain(problem, "stack(a, b)")


@pytest.mark.slow
def test_a_saved_policy_is_the_same_and_the_commands_read_it(imitator, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaded = gs.load_policy(imitator.save("policy.json"))
    assert loaded.probabilities(TOWERS) == imitator.probabilities(TOWERS)
    assert loaded.history.equals(imitator.history)
    assert cli("rules", "policy.json").stdout == f"{gs.rules(imitator)}\n"
    assert "above(" in cli("rules", "policy.json", "--format", "prolog").stdout
    assert cli("explain", "policy.json", TOWERS, "--json").json["action"].startswith("unstack")
    assert cli("play", "policy.json", TOWERS, "--json").json["mean_steps"] == 4
    assert cli("report", "policy.json").stdout == "policy.html\n"
    assert "Agreement, by round" in (tmp_path / "policy.html").read_text()
    with pytest.raises(gs.GraphstackError, match="holds a policy"):
        gs.load_model("policy.json", gs.read_problem("blocks").to_dataset())


def test_a_damaged_file_is_refused(thermostat, tmp_path):
    text = thermostat.save(tmp_path / "policy.json").read_text()
    document = json.loads(text)
    for changed in ({"environment": None}, {"trees": {"warm": []}}, {"rounds": 3}):
        (tmp_path / "policy.json").write_text(json.dumps(document | changed))
        with pytest.raises(gs.GraphstackError, match="damaged"):
            gs.load_policy(tmp_path / "policy.json")


def test_numbers_are_facts_in_an_environment(thermostat, tmp_path):
    loaded = gs.load_policy(thermostat.save(tmp_path / "policy.json"))
    assert [loaded.act({"room": 1, "heat": [each]}) for each in (0.1, 0.9)] == [5, 6]
    assert gs.play(loaded, Thermostat()).table["return"].mean() > 0.9
    assert "heat" in str(loaded.explain({"room": 1, "heat": [0.1]}, 5))
    assert "Discounted return, by round" in report(loaded).html
    with pytest.raises(gs.GraphstackError, match="Give the environment"):
        gs.play(loaded)
    with pytest.raises(gs.GraphstackError, match="2 finite numbers"):
        loaded.act({"room": 1, "heat": [float("nan")]})


def test_training_stops_when_the_best_actions_never_fail(caplog):
    class Coarse(Thermostat):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.seen["heat"] = self.seen["heat"].round()
            return self.seen, {}

    with caplog.at_level("INFO", "graphstack"):
        assert len(gs.train(Coarse, episodes=40).history) == 3
    assert "the best actions got 1 in every episode" in caplog.text


def test_one_seed_gives_one_policy():
    first, again, other = (
        gs.train(Thermostat, rounds=1, episodes=60, learning_rate=0.1, seed=seed).rules(
            format="prolog"
        )
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_one_table_of_steps_is_a_log_with_or_without_an_environment():
    heat = np.linspace(0, 1, 60)
    steps = pd.DataFrame({"heat": heat, "room": [0, 1, 2] * 20, "action": 5 + (heat > 0.4)})
    policy = gs.train(Thermostat, demonstrations=steps, features=["heat", "room"])
    assert gs.play(policy).table["return"].mean() > 0.9
    steps = pd.DataFrame({"open": [True, False] * 20, "action": ["shut", "wait"] * 20})
    policy = gs.train(demonstrations=steps)
    assert [policy.act({"open": each}) for each in (True, False)] == [("shut",), ("wait",)]


def test_a_relational_log_needs_no_domain(tmp_path):
    lines = [
        f"load(s{n}, m{m}, {(n * 7 + m * 3) % 10 / 10}). "
        + f"broken(s{n}, m{m}). fix(s{n}, m{m})." * (m == n % 4)
        for n in range(30)
        for m in range(4)
    ]
    (tmp_path / "log.pl").write_text("\n".join(lines))
    path = gs.train(demonstrations=tmp_path / "log.pl", actions=["fix"]).save(tmp_path / "p.json")
    facts = [("load", "x", 0.2), ("load", "y", 0.3), ("load", "z", 0.9), ("broken", "y")]
    assert gs.load_policy(path).act(facts) == ("fix", "y")
    with pytest.raises(gs.GraphstackError, match="no world to act in"):
        gs.play(path)


def test_no_episode_is_its_own_baseline():
    state = State(frozenset(), (("left",), ("right",)))
    pair = [
        Episode([state] * 2, [each], [r]) for each, r in zip(state.actions, (1, 3), strict=True)
    ]
    assert [each.advantage for each in visits_of(pair, 0.9)] == pytest.approx([-1, 1])
    assert visits_of([pair[0], pair[0]], 0.9) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world": "blocks", "background": "over(X) :- onn(X, Y)."}, "Did you mean 'on'"),
        ({"world": "blocks", "background": "on(X, Y) :- on(Y, X)."}, "have on already"),
        ({"world": "blocks", "background": "up(X, Z) :- on(X, Y)."}, "no fact gives a value"),
        ({"world": "blocks", "max_steps": 1, "rounds": 1}, "nothing to learn"),
        ({"world": "blocks", "sizes": "6-3"}, "A size must be"),
        ({"world": "Pendulum-v1"}, r"needs Discrete\(n\)"),
        ({"world": "Nowhere-v0"}, "cannot make Nowhere-v0"),
        ({"world": Thermostat, "features": ["one"]}, "2 different names"),
        ({"world": str(recipe_file("blocks", "domain.pddl"))}, "Name some problems"),
        ({}, "Name a domain"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_learned_is_refused(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.train(**options)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("stack(s1, a, b).", r"the state s1: stack\(a, b\) is not legal"),
        ("unstack(s1, b).", "unstack takes 2 arguments"),
        ("under(s1, a, b). unstack(s1, b, a).", "Unknown predicate 'under'"),
        ("", "no state with a choice"),
    ],
)
def test_a_log_that_does_not_fit_the_domain_is_refused(action, message, tmp_path):
    (tmp_path / "log.pl").write_text(f"on(s1, b, a). on_table(s1, a). clear(s1, b). {action}")
    with pytest.raises(gs.GraphstackError, match=message):
        gs.train("blocks", demonstrations=tmp_path / "log.pl")


@pytest.mark.slow
def test_states_and_episodes_in_neo4j(empty_graph, cli):
    graph, problem = empty_graph, gs.read_problem("logistics")
    graph.load(problem.with_facts(problem.facts | {("rain",)}).to_dataset("today"))
    assert cli("plan", "logistics", "--state", "today", "--json").json["value"] == pytest.approx(
        6.03282, abs=1e-5
    )
    played = graph.play(gs.plan("blocks", steps=4), store="towers")
    (query,) = parse_qs(urlsplit(played.link).query)["arg"]
    for step, state in enumerate(played[0].states):
        (row,) = graph.query(query.replace("WITH 0", f"WITH {step}")).itertuples()
        shown = {
            (each.start_node["id"], each.end_node["id"]) for each in row.facts if each.type == "ON"
        }
        assert shown == {(f"{step} {f[1]}", f"{step} {f[2]}") for f in state.facts if f[0] == "on"}
        assert (
            row.state.get("action")
            == ["unstack(d, c)", "unstack(e, b)", "unstack(c, a)", "stack(a, b)", None][step]
        )
