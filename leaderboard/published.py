"""The results that ship with the package."""

import json
from dataclasses import astuple, replace
from pathlib import Path

from homeservice_env.errors import InputError
from homeservice_env.files import write_whole
from leaderboard.records import Entry
from leaderboard.store import describe, read_entry, slug

FOLDER = Path(__file__).parent / "published_results"


def published_entries() -> list[Entry]:
    return [replace(read_entry(path), published=True) for path in sorted(FOLDER.glob("*.json"))]


def publish(entry: Entry, folder: Path) -> Path:
    """Write a complete entry as one compact file, with the transcripts of one run only."""
    if len(entry.runs) < len(entry.wanted()):
        raise InputError(f"{entry.label} has missing runs, so it cannot be published.")
    runs = [entry.runs[wanted] for wanted in entry.wanted()]
    shown = max(runs, key=lambda run: len(run.transcripts))
    rows = [astuple(run if run is shown else replace(run, transcripts=[])) for run in runs]
    path = folder / f"{slug(entry.places[0].home)}-{slug(entry.label)}.json"
    write_whole(path, json.dumps(describe(entry) | {"runs": rows}, separators=(",", ":")) + "\n")
    return path
