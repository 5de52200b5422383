"""Templates: who votes for an entity, and with what weight."""

from graphstack.templates.suggestions import suggest
from graphstack.templates.template import Template
from graphstack.templates.voters import Voters

__all__ = ["Template", "Voters", "suggest"]
