"""`graphstack plan`, `train` and `play`, and what other commands do with a policy's file."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphstack as gs
from graphstack.cli.options import Seed, option
from graphstack.cli.output import ForceFlag, JsonFlag, print_json, print_text
from graphstack.errors import InputError

Problems = Annotated[
    list[str] | None,
    Argument(help="PPDDL problems, or a folder of them.", show_default=False),
]
Sizes = Annotated[
    str | None, option(help="For a recipe: random problems of these sizes, such as 3-6.")
]
MaxSteps = Annotated[int | None, option(help="Cut an episode off after this many steps.")]


def plan(
    domain: Annotated[str, Argument(help="A PPDDL domain, or a recipe: logistics or blocks.")],
    problem: Annotated[
        Path | None,
        Argument(help="A PPDDL problem. Default: the recipe's own.", show_default=False),
    ] = None,
    discount: Annotated[float, Option(help="What a reward keeps for each step it takes.")] = 0.9,
    goal_reward: Annotated[
        float | None, option(help="What the goal is worth. Default: the problem's, or 1.")
    ] = None,
    steps: Annotated[
        int | None, option(help="Steps to look ahead. Default: until no value changes.")
    ] = None,
    invariants: Annotated[
        Path | None, option(help="A file of what never holds, as in :- on(X, Y), on(Y, X).")
    ] = None,
    max_rules: Annotated[
        int | None, option(help="Stop at this many rules. Default: 300, or 1,000 with --steps.")
    ] = None,
    state: Annotated[
        str | None,
        option(help="A stored dataset, in place of the problem's state.", metavar="NAME"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the best action in every state, as rules for any number of objects.

    Examples:
      graphstack plan logistics
      graphstack plan domain.pddl problem.pddl --discount 0.9 --goal-reward 10 --steps 10
    """
    options: dict[str, Any] = {"discount": discount, "goal_reward": goal_reward, "steps": steps}
    with nullcontext(gs) if state is None else gs.connect() as calls:
        found = calls.plan(
            domain, problem, invariants=invariants, max_rules=max_rules, state=state, **options
        )
    _show(found, as_json)


def train(
    world: Annotated[
        str | None,
        Argument(help="A PPDDL domain, a recipe, or a Gymnasium id.", show_default=False),
    ] = None,
    problems: Problems = None,
    out: Annotated[Path, Option(help="The file to save the policy in.")] = Path("policy.json"),
    sizes: Sizes = None,
    background: Annotated[
        Path | None, option(help="Prolog rules that add facts to each state.")
    ] = None,
    demonstrations: Annotated[
        Path | None, option(help="A log to imitate first: a fact file, or tables.")
    ] = None,
    policy: Annotated[Path | None, option(help="A saved policy to go on from.")] = None,
    rounds: Annotated[
        int | None,
        option(
            help="Rounds of trials. Default: 10, up to 60 in Gymnasium, or 0 after demonstrations."
        ),
    ] = None,
    episodes: Annotated[
        int | None, option(help="Episodes in a round. Default: by their length.")
    ] = None,
    max_steps: MaxSteps = None,
    discount: Annotated[float | None, option(help="Default: 0.9, or 0.99 in Gymnasium.")] = None,
    learning_rate: Annotated[float | None, option(help="Default: 1, or 1.5 in Gymnasium.")] = None,
    max_depth: Annotated[int, Option(help="The depth of the trees.")] = 3,
    node_size: Annotated[int, Option(help="How far the search for each test goes.")] = 2,
    features: Annotated[
        str | None, option(help="Names for an observation's parts, as a,b.", metavar="NAMES")
    ] = None,
    actions: Annotated[
        str | None, option(help="The actions of an environment or a log, as a,b.", metavar="NAMES")
    ] = None,
    seed: Seed = 0,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Learn a policy of boosted relational trees, by trials or from demonstrations.

    Examples:
      graphstack train blocks --sizes 3-6
      graphstack train domain.pddl problems/ --background rules.pl --demonstrations log.pl
      graphstack train CartPole-v1 --out pole.json
    """
    learned = gs.train(
        world,
        problems,
        sizes=sizes,
        background=background,
        demonstrations=demonstrations,
        policy=policy,
        rounds=rounds,
        episodes=episodes,
        max_steps=max_steps,
        discount=discount,
        learning_rate=learning_rate,
        max_depth=max_depth,
        node_size=node_size,
        features=None if features is None else features.split(","),
        actions=None if actions is None else actions.split(","),
        seed=seed,
        out=out,
        force=force,
    )
    if as_json:
        print_json({"path": str(out), "rounds": learned.history.reset_index().to_dict("records")})
    else:
        print_text(out)


def play(
    policy: Annotated[Path, Argument(help="A file that `graphstack train` wrote.")],
    problems: Problems = None,
    sizes: Sizes = None,
    episodes: Annotated[int | None, option(help="Default: one for each problem, or 100.")] = None,
    max_steps: MaxSteps = None,
    explore: Annotated[
        bool, Option("--explore", help="Draw actions by their probabilities.")
    ] = False,
    seed: Seed = 0,
    out: Annotated[Path | None, option(help="Write the episodes as a fact file.")] = None,
    force: ForceFlag = False,
    store: Annotated[
        str | None, option(help="Store the first episode in Neo4j, as this.", metavar="NAME")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a dataset of that name.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let a policy act, and show how it does.

    Examples:
      graphstack play policy.json --sizes 20
      graphstack play policy.json problem.pddl --store towers
    """
    options: dict[str, Any] = {"sizes": sizes, "episodes": episodes, "max_steps": max_steps}
    options |= {"explore": explore, "seed": seed, "out": out, "force": force}
    options |= {} if store is None else {"store": store, "replace": replace}
    with nullcontext(gs) if store is None else gs.connect() as calls:
        played = calls.play(policy, problems, **options)
    _show(played, as_json)
    if played.link and not as_json:
        print_text(played.link)


def policy_in(model: str | None) -> Any:
    """The policy in a file that was named as a model, or None if it is no such file."""
    from graphstack.models.documents import is_policy_file

    return gs.load_policy(str(model)) if is_policy_file(model) else None


def explain_policy(
    policy: Any, words: list[str], dataset: str | None, top: int, as_json: bool
) -> None:
    """`words` are a problem's file or an observation as 1,2,3, and then up to two actions."""
    state: Any
    state, *actions = words
    if len(actions) > 2:
        raise InputError('Name a state and at most two actions, each in quotes: "stack(a, b)".')
    if not hasattr(policy._world, "domain"):
        parts = state.split(",")
        state = dict(each.partition("=")[::2] for each in parts) if "=" in state else parts
    elif dataset is not None:
        with gs.connect() as graph:
            state = gs.read_problem(policy._world.problem_of(state), state=graph.dataset(dataset))
    action, versus = [*actions, None, None][:2]
    _show(policy.explain(state, action, versus=versus, top=top), as_json)


def _show(found: Any, as_json: bool) -> None:
    if as_json:
        print_json(found.to_dict())
    else:
        print_text(found)


COMMANDS = [plan, train, play]
