"""Runs the process that the argument names: hub, machine, gateway or quirks."""

import importlib
import sys

importlib.import_module(f"runbook_lab.{sys.argv[1]}").main()
