"""Find the columns that name who or what a row is about, and that name some of them again and again."""

import re

import numpy as np
import pandas as pd

from automl.data.read import cells
from automl.data.read.table import words_of

_LEAST_VALUES = 15  # a dozen branches are a category
_LEAST_REPEATED = 8
_LEAST_CODES = 30  # of a column that only its effect gives away

_SOMEONE = (  # a column of this very name holds ids
    "customer|cust|client|user|username|patient|subject|subj|participant|person|individual|member|subscriber|"
    "account|acct|employee|student|pupil|respondent|driver|player|athlete|speaker|author|writer|reviewer|visitor|"
    "buyer|seller|vendor|supplier|merchant|borrower|donor|doctor|physician|company|firm|store|shop|hospital|clinic|"
    "device|machine|animal|session|phone|plate|ticker|kunden?|cliente|klant|usuario|paciente|benutzer"
)
_SOMETHING = (  # and these could be amounts or kinds, unless `id` or `no` follows
    f"{_SOMEONE}|pat|pt|emp|usubj|household|family|school|engine|sensor|vehicle|order|invoice|policy|loan|claim|case|"
    "product|item"
)
_IDS = "id|ids|uid|uuid|guid|pid|key|mrn|ssn|vin|imei|iban|sku|serial|email|mail|identifier"
_NUMBERS = "id|no|nr|nbr|num|number|nummer"
_NAMED = re.compile(
    rf"(.* )?({_IDS})|id .*|({_SOMEONE})|(full )?name"
    rf"|(.* )?({_SOMETHING}) ?({_NUMBERS}|code|name|ref|hash)|({_SOMETHING}) .* ({_NUMBERS})"
)
# A kind of thing, a place or a period, however it is coded.
_NO_ENTITY = re.compile(
    r"\b(type|kind|category|cat|class|status|level|grade|group|segment|title|job|occupation|role|reason|"
    r"channel|method|disposition|diagnosis|diag|icd|zip|zipcode|postcode|postal|plz|pincode|country|state|region|city|"
    r"county|district|area|zone|department|language|currency|colou?r|size|version|model|year|quarter|month|week|day|"
    r"date|time|timestamp|hour|has|is)\b"
)
_AMOUNT = re.compile(
    r"\b(age|amount|price|cost|value|income|salary|sales|revenue|balance|budget|gdp|population|count|total|volume|"
    r"followers|views|bytes|score)\b"
)
_SHAPED = re.compile(
    r"(?=.*[a-f])[0-9a-f]{8,}|\S+@\S+\.\w+"  # a hash, an email address
    r"|\d{1,3}(\.\d{1,3}){3}|([0-9a-f]{2}:){5}[0-9a-f]{2}"  # a machine's addresses
    r"|(?=.*\d)(?=.*[a-z])[0-9a-z_-]{9,}"  # a long mix of letters and digits, such as a UUID
    r"|(?=(\D*\d){9})\+?[\d ()-]+-[\d ()-]+-\d+|\+[\d ()-]{9,}",  # groups of digits, such as a phone number
    re.IGNORECASE,
)
_NUMBERED = re.compile(rf"([a-z]+[-_#]?|(?:{_SOMETHING}) #?)\d+", re.IGNORECASE)
_A_TIME = re.compile(  # spelled like an id: a day with its month's name, a moment, a span, yyyymmdd, seconds since 1970
    r"\d\d?-[a-z]{3,9}-\d{2,4}|\d{4}-\d\d-\d\d.*|P[\dT][\dTDHMS]+|(19|20)\d\d[01]\d([0-3]\d\d*)?|1[2-9]\d{8}(\d{3})?",
    re.IGNORECASE,
)


def is_entity(column: pd.Series, answers: np.ndarray) -> bool:
    """`answers` has the target as one number for each row."""
    name = " ".join(words_of(str(column.name)))
    if _NO_ENTITY.search(name) or column.dtype.kind in "bmM":
        return False
    written = cells.strings(column.iloc[:: 1 + len(column) // 200])
    sample = written.filter(cells.is_value(written)).unique().to_pylist()
    if any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in sample[:20]):
        return False
    is_named = bool(_NAMED.fullmatch(name))
    if not is_named and (len(sample) < _LEAST_REPEATED or _AMOUNT.search(name) or all(map(_A_TIME.fullmatch, sample))):
        return False
    are_numbers = all(cell.isdecimal() for cell in sample)
    if not (is_named or are_numbers or _look_like_ids(sample)):
        return False
    names = cells.categories(column)
    counts = names.value_counts().drop("", errors="ignore")
    if len(counts) < _LEAST_VALUES or (counts > 1).sum() < _LEAST_REPEATED:
        return False
    return is_named or not are_numbers or _are_codes(names, answers)


def _look_like_ids(sample: list[str]) -> bool:
    most = 0.9 * len(sample)
    prefixes = [found[1].casefold() for cell in sample if (found := _NUMBERED.fullmatch(cell))]
    if len(prefixes) >= most and len(set(prefixes)) == 1:
        return True
    return sum(bool(_SHAPED.fullmatch(cell)) for cell in sample) >= most


def _are_codes(names: pd.Categorical, answers: np.ndarray) -> bool:
    """Whole numbers are ids and no amounts if neighbours among them have nothing in common.

    Long serial numbers need show no more. Numbers that run through 1, 2, 3 must each have an effect of their own.
    """
    numbers = pd.to_numeric(names.categories, errors="coerce").to_numpy(float)[names.codes]
    by_number = pd.Series(answers).groupby(numbers)
    means, rows, values = by_number.mean().to_numpy(), by_number.size().to_numpy(), by_number.size().index.to_numpy()
    roughness = np.mean(np.diff(means) ** 2) / 2
    if roughness < 0.6 * means.var():
        return False
    if values[0] >= 1e6 and len(str(int(values[0]))) == len(str(int(values[-1]))):
        return bool(np.mean(values % 10 == 0) < 0.5)  # else they are round amounts
    if len(values) < _LEAST_CODES or np.ptp(values) > 2 * len(values) or rows.max() > 5 * rows.mean():
        return False
    by_chance = np.nansum(by_number.var() * (rows - 1)) / (rows - 1).sum() * np.mean(1 / rows)
    return bool(roughness > by_chance * (1.2 + 8 / len(values) ** 0.5) and roughness - by_chance > 0.1 * answers.var())
