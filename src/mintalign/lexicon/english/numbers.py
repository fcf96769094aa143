"""The usual ways to read a number aloud in English. Each reading is words with spaces between."""

import functools
from itertools import product
from typing import Any

_LONGEST_NUMBER = 15  # digits; anything longer is a code, and is read digit by digit
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}
_PARTS = {2: ["half"], 4: ["quarter", "fourth"]}
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
CURRENCIES = {
    "$": ("dollar", ["cents"]),
    "£": ("pound", ["pence", "p"]),
    "€": ("euro", ["cents"]),
    "¥": ("yen", []),
    "₹": ("rupee", []),
}


def chain(*choices: list[str]) -> list[str]:
    """Every way to take one of each list in turn. An empty string leaves that part out."""
    return [" ".join(filter(None, words)) for words in product(*choices)]


def cardinal(number: int) -> list[str]:
    readings = [_spell(number, "numbering"), _spell(number, "numbering-verbose")]
    if number >= 100:
        readings += ["a" + each[3:] for each in readings if each.startswith("one ")]
    if 1000 < number < 10_000 and number % 100 == 0 and number % 1000:
        readings.append(f"{_spell(number // 100)} hundred")
    return list(dict.fromkeys(readings))


def ordinal(number: int) -> list[str]:
    readings = [_spell(number, "ordinal"), _spell(number, "ordinal-verbose")]
    if number in (100, 1000, 1_000_000):
        readings.append(readings[0].removeprefix("one "))
    return list(dict.fromkeys(readings))


def digits(written: str) -> list[str]:
    reading = " ".join(_DIGITS[int(digit)] for digit in written)
    return list(dict.fromkeys([reading, reading.replace("zero", "oh")]))


def quantity(written: str) -> list[str]:
    """A whole or decimal number that counts something, perhaps with commas between thousands."""
    whole, point, decimals = written.replace(",", "").partition(".")
    if len(whole) > _LONGEST_NUMBER:
        before = digits(whole)
    elif point and not whole.strip("0"):
        before = ["", "zero", "oh", "nought"] if whole else [""]
    else:
        before = cardinal(int(whole))
    if not decimals:
        return before
    as_number = [_spell(int(decimals))] if len(decimals) == 2 and decimals[0] != "0" else []
    return chain(before, ["point"], digits(decimals) + as_number)


def number(written: str) -> list[str]:
    """A number on its own, which may also be a year or a label."""
    if not written.isdecimal():
        return quantity(written)
    if written.startswith("0"):
        return digits(written) + (cardinal(int(written)) if len(written) == 2 else [])
    return _in_pairs(written) + quantity(written) + (digits(written) if len(written) > 1 else [])


def plural(written: str) -> list[str]:
    """As in 1980s."""
    readings = _in_pairs(written)[:1] or [_spell(int(written))]
    return [each[:-1] + "ies" if each.endswith("y") else each + "s" for each in readings]


def money(sign: str, written: str, scale: str = "") -> list[str]:
    unit, small_units = CURRENCIES[sign]
    units = unit if unit == "yen" else unit + "s"
    whole, _, cents = written.replace(",", "").partition(".")
    if scale:
        return chain(quantity(written), [scale], [units, unit, ""])
    if len(cents) not in (0, 2) or len(whole) > _LONGEST_NUMBER or (cents and not small_units):
        return chain(quantity(written), [units])
    amount = cardinal(int(whole or 0))
    named = chain(["one", "a"], [unit]) if whole == "1" else chain(amount, [units])
    if not int(cents or 0):
        return named + ([] if whole == "1" else chain(amount[:1], [unit]))
    change = chain(cardinal(int(cents)), ["cent", "penny"] if cents == "01" else small_units)
    if not int(whole or 0):
        return change
    return chain(named, ["and", ""], change) + chain(named + amount, [_two_digits(cents)])


def time_of_day(hours: str, minutes: str) -> list[str]:
    hour, next_hour = (_spell((int(hours) + ahead - 1) % 12 + 1) for ahead in (0, 1))
    said = list(dict.fromkeys([_spell(int(hours)), hour]))
    if minutes == "00":
        return [hour, f"{hour} o'clock", f"{said[0]} hundred"]
    idioms = {
        "15": [f"quarter past {hour}", f"a quarter past {hour}"],
        "30": [f"half past {hour}"],
        "45": [f"quarter to {next_hour}", f"a quarter to {next_hour}"],
    }
    return chain(said, [_two_digits(minutes)]) + idioms.get(minutes, [])


def fraction(above: int, below: int) -> list[str]:
    """As in 3/4, which may also be a score, a date or 24/7."""
    readings = chain([_spell(above)], ["", "over", "out of"], [_spell(below)])
    if not 0 < above < below:
        return readings
    parts = _PARTS.get(below) or ordinal(below)[-1:]
    if above == 1:
        return chain(["one", "a", "and a", ""], parts) + readings
    return chain(["", "and"], [_spell(above)], [part + "s" for part in parts]) + readings


def date(year: str, month: int, day: int) -> list[str]:
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return []
    name, nth = MONTHS[month - 1], ordinal(day)[0]
    years = _in_pairs(year)[:1] if len(year) == 4 else [_two_digits(year)]
    years += cardinal(int(year)) if 2000 <= int(year) < 2020 else []
    return chain([f"{name} {nth}", f"{name} the {nth}", f"the {nth} of {name}"], years)


def roman(written: str) -> list[str]:
    values = [_ROMAN[letter] for letter in written]
    following = [*values[1:], 0]
    total = sum(-a if a < b else a for a, b in zip(values, following, strict=True))
    return cardinal(total) + chain(["the", ""], ordinal(total))


def _in_pairs(written: str) -> list[str]:
    """As years and room numbers are read: nineteen eighty four, one oh one."""
    if len(written) not in (3, 4) or written.endswith("000"):
        return []
    head, tail = _spell(int(written[:-2])), written[-2:]
    if tail == "00":
        return [f"{head} hundred"]
    readings = [f"{head} {_two_digits(tail)}"]
    if 1100 < int(written) < 2000:
        readings += chain([f"{head} hundred"], ["and", ""], [_spell(int(tail))])
    return readings


def _two_digits(written: str) -> str:
    return digits(written)[-1] if written.startswith("0") else _spell(int(written))


@functools.lru_cache(4096)
def _spell(number: int, rules: str = "numbering") -> str:
    text = _engine().format_number(number, ruleset_names=[f"spellout-{rules}"]).text
    return text.replace("-", " ").replace(",", "")


@functools.cache
def _engine() -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("en")
