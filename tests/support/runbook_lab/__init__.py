"""Stand-ins for what the runbooks need and the sandbox lacks. They run in its pods."""

import importlib
from pathlib import Path


def load_plugins(process: str) -> None:
    """Imports plugins/PROCESS_*.py, which add themselves to that process's tables."""
    for file in sorted(Path(__file__).with_name("plugins").glob(f"{process}_*.py")):
        importlib.import_module(f"{__name__}.plugins.{file.stem}")
