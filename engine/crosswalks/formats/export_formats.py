"""The formats that a map is exported in."""

from enum import StrEnum
from pathlib import Path

from icdesk.db.errors import IcdeskError


class MapFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    GEM = "gem"
    SSSOM = "sssom"
    FHIR = "fhir"

    @property
    def is_table(self) -> bool:
        """Whether it is our own table, which holds every row as it stands."""
        return self in (MapFormat.CSV, MapFormat.XLSX)


BY_SUFFIX = {
    ".csv": MapFormat.CSV,
    ".xlsx": MapFormat.XLSX,
    ".txt": MapFormat.GEM,
    ".gem": MapFormat.GEM,
    ".tsv": MapFormat.SSSOM,
    ".json": MapFormat.FHIR,
}


def format_of(path: Path) -> MapFormat:
    suffix = path.suffix.lower() or ".csv"
    if suffix not in BY_SUFFIX:
        raise IcdeskError(
            f"{path.name} does not say which format to write. "
            f"End the name with {', '.join(BY_SUFFIX)}, or give --format."
        )
    return BY_SUFFIX[suffix]
