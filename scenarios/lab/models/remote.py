"""The JSON file that stands for a modelled service."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Remote = dict[str, Any]

# Terraform applies resources in parallel.
_LOCK = threading.Lock()


@contextmanager
def edit_remote(path: Path) -> Iterator[Remote]:
    with _LOCK:
        remote: Remote = json.loads(path.read_text()) if path.exists() else {}
        yield remote
        path.write_text(json.dumps(remote))
