"""The choices of a run of suggestions. Light enough for `--help` to import."""

from enum import StrEnum


class Setting(StrEnum):
    """Inpatient coding takes an uncertain diagnosis as established. Outpatient coding does not."""

    OUTPATIENT = "outpatient"
    INPATIENT = "inpatient"


class Amount(StrEnum):
    COMPLETE = "complete"
    SUFFICIENT = "sufficient"
