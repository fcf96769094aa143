"""What English abbreviations and signs stand for. A bar separates alternatives."""

# fmt: off
ALWAYS = {
    "mr": "mister", "mrs": "missus", "ms": "miz", "messrs": "messers", "dr": "doctor|drive",
    "st": "saint|street", "prof": "professor", "jr": "junior", "sr": "senior", "sgt": "sergeant",
    "lt": "lieutenant", "capt": "captain", "cpl": "corporal", "mt": "mount", "rd": "road",
    "blvd": "boulevard", "ltd": "limited", "dept": "department", "govt": "government",
    "approx": "approximately", "etc": "et cetera", "vs": "versus", "mme": "madame",
    "mlle": "mademoiselle", "km": "kilometers|kilometer|kilometres",
    "cm": "centimeters|centimeter|centimetres", "kg": "kilograms|kilogram|kilos",
    "mg": "milligrams|milligram", "ml": "milliliters|milliliter", "lb": "pounds|pound",
    "lbs": "pounds", "ft": "feet|foot|fort", "mph": "miles per hour|miles an hour",
    "kph": "kilometers per hour", "km/h": "kilometers per hour|kilometers an hour", "hz": "hertz",
    "khz": "kilohertz", "mhz": "megahertz", "ghz": "gigahertz", "kb": "kilobytes",
    "mb": "megabytes", "gb": "gigabytes", "hr": "hour", "hrs": "hours", "yr": "year",
    "yrs": "years", "tsp": "teaspoon|teaspoons", "tbsp": "tablespoon|tablespoons",
    "e.g": "for example|e g", "i.e": "that is|i e", "w/o": "without", "ph.d": "p h d",
}

WITH_FULL_STOP = {
    "rev": "reverend", "hon": "honorable", "gen": "general", "col": "colonel", "maj": "major",
    "adm": "admiral", "gov": "governor", "sen": "senator", "rep": "representative",
    "pres": "president", "fr": "father", "esq": "esquire", "ave": "avenue", "sq": "square",
    "apt": "apartment", "co": "company|county", "corp": "corporation", "inc": "incorporated",
    "bros": "brothers", "univ": "university", "assn": "association", "vol": "volume",
    "ch": "chapter", "chap": "chapter", "pp": "pages", "fig": "figure", "ed": "edition|editor",
    "est": "established|estimated", "cf": "compare", "viz": "namely", "v": "versus",
    "jan": "january", "feb": "february", "mar": "march", "apr": "april", "jun": "june",
    "jul": "july", "aug": "august", "sep": "september", "sept": "september", "oct": "october",
    "nov": "november", "dec": "december", "mon": "monday", "tue": "tuesday", "tues": "tuesday",
    "wed": "wednesday", "thu": "thursday", "thurs": "thursday", "fri": "friday",
}

BEFORE_NUMBER = {"no": "number", "nos": "numbers", "p": "page", "c": "circa", "ca": "circa"}

AFTER_NUMBER = {
    "k": "thousand|k", "m": "million|meters|meter|miles", "bn": "billion", "g": "grams|gram",
    "l": "liters|liter", "mm": "millimeters|millimeter", "mi": "miles|mile", "in": "inches|inch",
    "oz": "ounces|ounce", "s": "seconds", "ms": "milliseconds", "sec": "seconds|second",
    "min": "minutes|minute", "h": "hours|hour", "x": "times|by", "p": "pence", "am": "a m",
    "pm": "p m", "c": "celsius|centigrade|cents", "f": "fahrenheit",
}

SIGNS = {
    "&": "and", "%": "percent", "+": "plus|and", "=": "equals", "@": "at", "°": "degrees|degree",
    "§": "section", "×": "times|by", "¢": "cents", "±": "plus or minus", "$": "dollars|dollar",
    "£": "pounds|pound", "€": "euros|euro", "¥": "yen", "₹": "rupees",
}
# fmt: on
