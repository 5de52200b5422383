"""The calls that show templates as Cypher, and open Neo4j Browser."""

import logging
import webbrowser
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphstack.errors import InputError
from graphstack.graph import browser, catalog, runs
from graphstack.graph.connection import Connection
from graphstack.graph.relationship_types import with_own_types
from graphstack.graph.run_records import StoredRun

if TYPE_CHECKING:
    from graphstack.templates import Template
    from graphstack.templates.queries import Schema

_log = logging.getLogger("graphstack")


class TemplateCalls:
    _connection: Connection

    @staticmethod
    def templates() -> pd.DataFrame:
        """Each way to spell a template, with who votes and with what weight."""
        from graphstack.templates.template import FORMS

        return pd.DataFrame(FORMS, columns=["template", "voters", "weight"])

    def template(
        self,
        name: str | PathLike[str],
        *,
        run: Any = None,
        dataset: str | None = None,
        level: int | None = None,
        entity: object = None,
        source: bool = False,
        write: bool = False,
    ) -> str:
        """A template as one whole query, for Browser or `query`.

        It works out the votes of a run's level again: by default, of the latest run that used
        the template, or that stacked at all. With `entity`, an id, it lists that one's voters.
        With `dataset`, or where no run has votes, it shows who would vote. With `source`, or where
        the graph is empty, this is the template's own file, to copy and change.

        It only reads. With `write`, it is the query that writes the votes as STACKED, at every
        level of the run or at `level`.

        >>> graph.query(graph.template("depth:2", run=run))
        """
        from graphstack.templates import Template
        from graphstack.templates.queries import source_text

        template = Template.parse(name)
        text = source_text(template)
        if write:
            if source or dataset is not None or entity is not None:
                raise InputError("--write is for a whole run. Give it only --run and --level.")
            return self._write_query(template, self._voting_run(template, run, level), level)
        if source:
            return text
        if dataset is not None and (run is not None or level is not None):
            raise InputError("A run already has its dataset. Leave out one of the two.")
        id_ = None if entity is None else str(entity)
        if dataset is None and (stored := self._voting_run(template, run, level)):
            return self._votes_query(template, stored, level, id_)
        if dataset is None:
            datasets = catalog.list_datasets(self._connection)
            if not datasets:
                _log.info("The graph has no dataset yet, so the placeholders are not filled in.")
                return text
            dataset = max(datasets, key=lambda each: each["loaded"])["name"]
        return self._voters_query(template, dataset, id_)

    def browse(
        self, run: Any = None, *, query: str | None = None, entity: object = None, open: bool = True
    ) -> str:
        """Open Neo4j Browser with a query about a run in its editor, and return the link.

        `run` is a run or its id, by default the latest. `query` names a file of `cypher/browser/`.
        """
        stored = None
        if run is not None or runs.list_runs(self._connection):
            stored = runs.find_run(self._connection, getattr(run, "id", run))
        if query is None and stored is None:
            query = "schema"
        elif query is None:
            query = "voters" if entity is not None and stored and stored.levels[1:] else "overview"
        id_ = None if entity is None else str(entity)
        if stored is not None and (id_ is not None or query == "voters"):
            id_ = runs.find_example(self._connection, stored, id_)
        text = browser.browser_query(query, stored.id if stored else None, id_)
        text = with_own_types(self._connection, text)
        if stored is not None and id_ is not None and query == "voters":
            text = self._ballots_query(stored, id_)
        link = browser.browser_link(self._connection, text)
        if len(link) > browser.LONGEST_LINK:
            raise InputError(
                f"The query is too long for a link, which holds {browser.LONGEST_LINK:,} "
                "characters. Print it with `graphstack templates NAME --entity ID`, and paste it."
            )
        if open and not webbrowser.open(link):
            _log.info("No web browser could be opened here. Paste the link into one.")
        return link

    def _ballots_query(self, run: StoredRun, entity: str) -> str:
        """One example's voters, under each template of the last level."""
        from graphstack.templates import Template
        from graphstack.templates.queries import Schema

        templates = [Template.from_json(each) for each in run.details["templates"]]
        if not templates:
            raise InputError(
                f"Nobody voted in {run.id}, which has no stacking. Choose another run."
            )
        schema = Schema(catalog.layout_of_load(self._connection, run.load), run.facts)
        shown = [t for t in templates if t.has_cypher and not schema.is_embedding(t.attribute)]
        queries = (
            self._votes_query(each, run, run.final.index, entity) for each in shown or templates
        )
        return "\nUNION ALL\n".join(queries)

    def _voting_run(self, template: "Template", run: Any, level: int | None) -> StoredRun | None:
        from graphstack.templates.printed import uses

        if run is not None or level is not None:
            return runs.find_run(self._connection, getattr(run, "id", run))
        latest_first = runs.list_runs(self._connection)[::-1]
        return max(
            (each for each in latest_first if any(level.has_ballots for level in each.levels)),
            key=lambda each: any(uses(level, template) for level in each.levels),
            default=None,
        )

    def _votes_query(
        self, template: "Template", run: StoredRun, index: int | None, entity: str | None
    ) -> str:
        from graphstack.templates import printed

        level = printed.voting_level(run, template) if index is None else None
        level = level or runs.level_of(run, index)
        tally = printed.tally_of(template, run, [level])
        schema = self._checked_schema(template, run)
        if entity is not None:
            entity = runs.find_example(self._connection, run, entity)
        text = printed.votes_query(template, schema, tally, entity)
        _log.info("The votes of %s at level %d of %s:", template, level.index, run.id)
        return with_own_types(self._connection, text).rstrip()

    def _write_query(self, template: "Template", run: StoredRun | None, index: int | None) -> str:
        from graphstack.templates import printed

        if run is None or run.format_version == 1:
            cause = "No run has votes" if run is None else f"{run.id} is from graphstack 0.1.0"
            raise InputError(
                f"{cause}, so there is nothing to write to. Make a run with `graphstack run "
                f"DATASET --template {template} -K 1`."
            )
        voting = [each for each in run.levels if each.has_ballots] if index is None else []
        voting = [each for each in voting if printed.uses(each, template)] or voting
        tally = printed.tally_of(template, run, voting or [runs.level_of(run, index)])
        schema = self._checked_schema(template, run)
        _log.info("This writes the votes of %s in %s:", template, run.id)
        return printed.write_query(template, schema, tally, self._connection).rstrip()

    def _checked_schema(self, template: "Template", run: StoredRun) -> "Schema":
        from graphstack.templates.from_neo4j import checked_query
        from graphstack.templates.queries import Schema

        schema = Schema(catalog.layout_of_load(self._connection, run.load), run.facts)
        for type_name in () if template.kind == "shared" else set(run.types):
            checked_query(template, schema, type_name, self._connection)
        return schema

    def _voters_query(self, template: "Template", dataset: str, entity: str | None) -> str:
        from graphstack.templates import printed
        from graphstack.templates.from_neo4j import checked_query
        from graphstack.templates.queries import Schema

        layout = catalog.current_layout(self._connection, dataset)
        target = catalog.load_properties(self._connection, layout.load).get("target") or ""
        names = [name for name in layout.targets if target.startswith(name)]
        types = layout.targets[max(names, key=len)].types if names else tuple(layout.labels)
        if template.kind == "shared" or not types or types[0] not in layout.labels:
            raise InputError(
                f"The template {template} cannot be shown on the entities of {dataset!r}. "
                "Name a run that stacks, with --run."
            )
        schema = Schema(layout, layout.predicates)
        checked_query(template, schema, types[0], self._connection)
        _log.info("The voters of %s for each %s of %s:", template, types[0], dataset)
        return printed.voters_query(template, schema, types[0], entity).rstrip()
