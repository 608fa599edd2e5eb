"""Linked into nova.virt, the only place that Nova loads a driver from."""

from runbook_lab.driver import Driver

__all__ = ["Driver"]
