"""What many tests read about one example, found once and given a name."""

import re
from dataclasses import dataclass, field
from textwrap import indent

# The variable for a node one step from the example, and for one two steps away.
HOPS = ("near", "far")


@dataclass
class Found:
    """A named list. With a `hop`, it has a map for each node: the `node`, and its own `lists`."""

    name: str
    hop: str | None = None
    lists: dict[str, "Found"] = field(default_factory=dict)  # by their expressions

    def named(self, items: str, name: str, *, of_nodes: bool) -> "Found":
        """The member of `lists` for an expression."""
        step = 0 if self.hop is None else HOPS.index(self.hop) + 1
        hop = HOPS[step] if of_nodes and step < len(HOPS) else None
        return self.lists.setdefault(items, Found(f"{stem(name)}_{len(self.lists) + 1}", hop))

    def definitions(self) -> list[tuple[str, str]]:
        """The name and the expression of each of `lists`."""
        return [(each.name, each._expression(items)) for items, each in self.lists.items()]

    def _expression(self, items: str) -> str:
        if self.hop is None:
            return items
        members = "".join(f",\n{indent(f'{n}: {text}', '  ')}" for n, text in self.definitions())
        return f"[{self.hop} IN {items} | {{node: {self.hop}{members}}}]"


def stem(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())[:20] or "item"
