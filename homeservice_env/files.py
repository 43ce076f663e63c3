"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import uuid
from pathlib import Path


def write_whole(path: Path, content: bytes | str) -> None:
    path = path.resolve()  # or a link would be replaced, and the file behind it left as it was
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode("utf-8") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
