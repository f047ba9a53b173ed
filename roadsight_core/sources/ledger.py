"""The list that an output folder keeps of the files we wrote, with their checksums."""

import json
from contextlib import suppress
from pathlib import Path

LEDGER_FILE = '.roadsight-files'


def ledger_row(name: str, checksum: int) -> bytes:
    return json.dumps([name, checksum]).encode() + b'\n'


def read_ledger(folder: Path) -> dict[str, int]:
    """Map relative paths to CRC-32 sums."""
    entries: dict[str, int] = {}
    with suppress(FileNotFoundError), (folder / LEDGER_FILE).open('rb') as rows:
        for row in rows:
            with suppress(ValueError, TypeError):  # a full disk cuts the last row short
                name, checksum = json.loads(row)
                entries[str(name)] = checksum
    return entries
