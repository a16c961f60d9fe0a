"""Find the columns that name who or what a row is about, and that name some of them again and again."""

import re

import pandas as pd

from automl.data.read import cells
from automl.data.read.table import words_of

_LEAST_VALUES = 15  # a dozen branches are a category
_LEAST_REPEATED = 8

_THINGS = (
    "customer|cust|client|user|username|patient|subject|subj|participant|person|people|individual|member|subscriber|"
    "account|acct|employee|student|pupil|respondent|household|family|driver|player|athlete|speaker|author|writer|"
    "reviewer|visitor|buyer|seller|vendor|supplier|merchant|borrower|donor|doctor|physician|company|firm|store|shop|"
    "school|hospital|clinic|device|machine|engine|sensor|vehicle|animal|session|order|invoice|policy|loan|claim|"
    "case|product|item|kunden?|cliente|klant|usuario|paciente|benutzer"
)
_IDS = "id|ids|uid|uuid|guid|pid|key|mrn|ssn|vin|imei|iban|sku|serial|email|mail|identifier"
_SUFFIXES = "id|no|nr|nbr|num|number|nummer|code|name|ref|hash"
_NAMED = re.compile(rf"(.* )?({_IDS})|id .*|(.* )?({_THINGS}) ?({_SUFFIXES})|({_THINGS})|(full )?name")
# A kind of thing, a place or a period, however it is coded.
_NO_ENTITY = re.compile(
    r"\b(type|kind|category|cat|class|status|level|grade|group|segment|title|job|occupation|role|reason|source|"
    r"channel|method|disposition|diagnosis|diag|icd|zip|zipcode|postcode|postal|plz|pincode|country|state|region|city|"
    r"county|district|area|zone|department|language|currency|colou?r|size|version|model|year|quarter|month|week|day|"
    r"date|time|timestamp|hour|has|is)\b"
)
_SHAPED = re.compile(
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?=.*[a-f])[0-9a-f]{8,}|\S+@\S+\.\w+"  # a UUID, a hash, an address
    r"|(?=.*\d)(?=.*[a-z])[0-9a-z_-]{9,}",  # a long mix of letters and digits
    re.IGNORECASE,
)
_NUMBERED = re.compile(rf"([a-z]+[-_#]?|(?:{_THINGS}) #?)\d+", re.IGNORECASE)


def is_entity(column: pd.Series) -> bool:
    name = " ".join(words_of(str(column.name)))
    if _NO_ENTITY.search(name) or column.dtype.kind in "bmM":
        return False
    sample = [cell for cell in cells.strings(column.iloc[:: 1 + len(column) // 200]).to_pylist() if cell]
    is_measure = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in sample[:20])
    if is_measure or not (_NAMED.fullmatch(name) or _has_id_shape(sample)):
        return False
    counts = cells.categories(column).value_counts().drop("", errors="ignore")
    return len(counts) >= _LEAST_VALUES and (counts > 1).sum() >= _LEAST_REPEATED


def _has_id_shape(sample: list[str]) -> bool:
    distinct = [cell for cell in set(sample) if cell.lower() not in cells.NOT_A_VALUE]
    most = 0.9 * len(distinct)
    if len(distinct) < _LEAST_REPEATED:
        return False
    if all(cell.isdecimal() for cell in distinct):
        return _are_serials(distinct)
    prefixes = [found[1].casefold() for cell in distinct if (found := _NUMBERED.fullmatch(cell))]
    if len(prefixes) >= most and len(set(prefixes)) == 1:
        return True
    return sum(bool(_SHAPED.fullmatch(cell)) for cell in distinct) >= most and not _are_dates(distinct)


def _are_serials(numbers: list[str]) -> bool:
    """Long numbers of one length, which are neither round amounts, dates nor seconds since 1970."""
    lengths = {len(number) for number in numbers}
    are_round = sum(number.endswith("0") for number in numbers) > len(numbers) / 2
    are_times = all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d\d*|1[2-9]\d{8}(\d{3})?", number) for number in numbers)
    return len(lengths) == 1 and min(lengths) >= 7 and not are_round and not are_times


def _are_dates(values: list[str]) -> bool:
    return all(re.fullmatch(r"\d\d?-[a-z]{3,9}-\d{2,4}", value, re.IGNORECASE) for value in values)
