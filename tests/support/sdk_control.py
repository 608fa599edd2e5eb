"""Asks for `/who` through openstacksdk, once for each case.

Usage: sdk_control.py CASES, a JSON list of [directory, variables, service].
One process serves them all, because the import is slow.
"""

import importlib
import json
import os
import sys

from openstack.config import loader
from openstack.connection import Connection

inherited = dict(os.environ)
for directory, variables, service in json.loads(sys.argv[1]):
    print(f"in {directory}", flush=True)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(inherited | variables)
    # It works out its search path when it is imported.
    region = importlib.reload(loader).OpenStackConfig().get_one()
    connection = Connection(config=region)
    getattr(connection, service.replace("-", "_")).get("/who", raise_exc=True)
