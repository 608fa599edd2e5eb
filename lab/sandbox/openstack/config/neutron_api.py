"""Neutron's API with its policy loaded. Neutron would load it at the first request, and
refuse with 403 any other that arrives meanwhile."""

from neutron import policy  # type: ignore[import-not-found]
from neutron.wsgi.api import application  # type: ignore[import-not-found]

__all__ = ["application"]

policy.init()
