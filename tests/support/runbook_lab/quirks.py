"""Replaces the quirks with the arguments, and ends once the controllers have acted on them."""

import sys

from .remote import hub


def main() -> None:
    hub("PUT", "quirks", " ".join(sys.argv[2:]).encode())
