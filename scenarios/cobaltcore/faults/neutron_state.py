"""Prints what no API of Neutron's tells, as JSON. It runs in an API pod."""

import json
import os
from pathlib import Path

import sqlalchemy  # type: ignore[import-not-found]

QUERIES = {
    "live_ring_rows": """SELECT COUNT(*) FROM ovn_hash_ring
        WHERE updated_at > UTC_TIMESTAMP() - INTERVAL 120 SECOND""",
    "revisions_behind": """SELECT COUNT(*) FROM ovn_revision_numbers r
        LEFT JOIN standardattributes s ON r.standard_attr_id = s.id
        WHERE s.id IS NULL OR r.revision_number != s.revision_number""",
}


def is_worker(process: Path) -> bool:
    """A child of uWSGI's master, but not its router, which has few threads."""
    try:
        parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
        is_child = Path("/proc", parent, "comm").read_text().lower().startswith("uwsgi")
        return is_child and len(list((process / "task").iterdir())) > 3
    except OSError:
        return False


if __name__ == "__main__":
    engine = sqlalchemy.create_engine(os.environ["OS_DATABASE__CONNECTION"])
    with engine.connect() as database:
        state = {
            name: database.scalar(sqlalchemy.text(query))
            for name, query in QUERIES.items()
        }
    workers = [
        int(each.name) for each in Path("/proc").glob("[0-9]*") if is_worker(each)
    ]
    print(json.dumps(state | {"workers": workers}))
