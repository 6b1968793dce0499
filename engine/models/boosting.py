"""LightGBM, or the remedy if it cannot load. Import it from here and nowhere else."""

import sys

from icdesk.db.errors import IcdeskError

__all__ = ["lightgbm"]

try:
    import lightgbm
except OSError as error:
    if "libgomp" not in str(error) and "libomp" not in str(error):
        raise IcdeskError(
            f"LightGBM, which ranks codes, does not load: {error}. "
            "Install it again with `pip install --force-reinstall --no-deps lightgbm`."
        ) from error
    _INSTALL = (
        "`brew install libomp`"
        if sys.platform == "darwin"
        else "`apt install libgomp1` (Debian, Ubuntu) or `dnf install libgomp` (Red Hat)"
    )
    raise IcdeskError(
        "LightGBM, which ranks codes, needs the OpenMP library, and this host lacks it. "
        f"Install it with {_INSTALL}."
    ) from error
