"""Noticing that a data file's codes were once read as numbers. 1882 may have been 01882."""

import re
from collections import Counter

from icdesk.db.codesets import code_sets
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.lookup import CodeLookup, has_kept_zeros, refuse_damaged
from icdesk.engine.crosswalks.recode.recoding import Recoder

_CATEGORY_DIGITS = 3
_NUMBER = re.compile(r"\d{1,7}(\.\d{1,2})?")
# No code has four digits before its dot. This is an undotted code, saved as a decimal number.
_WHOLE_DECIMAL = re.compile(r"(\d{4,7})\.0")


def check_zeros(
    store: Store, recoder: Recoder, column: str, recoded: Counter[str], not_recoded: Counter[str]
) -> list[str]:
    """Returns warnings, or refuses: if zeros were lost, the rows that did map are suspect too."""
    numbers = [text for text in (*recoded, *not_recoded) if _NUMBER.fullmatch(text)]
    for number in not_recoded:
        if (found := _WHOLE_DECIMAL.fullmatch(number)) and recoder.source_code(found[1]):
            raise IcdeskError(
                f"The codes of {column} were saved as decimal numbers ({number} for {found[1]}), "
                "so none of them can be trusted. Save the codes again as text."
            )
    if not numbers:
        return []
    if has_kept_zeros(numbers):
        return _warn_of_partial_loss(recoder, column, not_recoded)
    lookup = CodeLookup(code_sets.load(store, recoder.source))
    refuse_damaged(column, lookup.damaged([(column, number) for number in numbers], ()))
    doubtful = _with_longer_code(recoder, recoded)
    # Where the longer codes have their dots, 311 is not what is left of 031.1.
    is_dotted = any("." in number for number in numbers) and not any(map(_is_undotted, numbers))
    if is_dotted or not doubtful:
        return []
    # 389 is a heading, and also what is left of 0389. A column of full codes has no headings.
    headings = [
        f"{column}: {number} may have been {longer}"
        for number, longer in _with_longer_code(recoder, not_recoded).items()
        if not _is_billable(recoder, number)
    ]
    if any(_is_billable(recoder, number) for number in doubtful):
        refuse_damaged(column, headings)
    number = max(doubtful, key=recoded.__getitem__)
    return [
        f"No code in {column} begins with 0. If leading zeros were dropped, codes such as "
        f"{number} were really others ({doubtful[number]}), and are recoded wrongly: "
        f"{sum(recoded[number] for number in doubtful):,}."
    ]


def _warn_of_partial_loss(recoder: Recoder, column: str, not_recoded: Counter[str]) -> list[str]:
    """As when files are joined, of which only one has been through a spreadsheet."""
    unknown = Counter({text: n for text, n in not_recoded.items() if not recoder.source_code(text)})
    shortened = _with_longer_code(recoder, unknown)
    if not shortened:
        return []
    number = max(shortened, key=unknown.__getitem__)
    return [
        f"Some codes in {column} seem to have lost their leading zeros ({number} for "
        f"{shortened[number]}). Such a code can pass for another, so check where they came from."
    ]


def _with_longer_code(recoder: Recoder, written: Counter[str]) -> dict[str, str]:
    """The whole numbers that leading zeros would make billable codes, each with that code."""
    return {
        number: zeros + number
        for number in written
        if number.isdigit()
        for zeros in ("00", "0")
        if _is_billable(recoder, zeros + number)
    }


def _is_undotted(number: str) -> bool:
    return number.isdigit() and len(number) > _CATEGORY_DIGITS


def _is_billable(recoder: Recoder, written: str) -> bool:
    code = recoder.source_code(written)
    return code is not None and code.billable
