"""Text as a bag of words."""

import re

STOP_WORDS = ["an", "and", "as", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"]
UNITS = ["mg", "mcg", "ug", "µg", "gm", "kg", "ml", "dl", "cc", "meq", "mmol", "iu", "unit", "hr"]


def split(text):
    text = text.lower().replace("'", "").replace("\N{RIGHT SINGLE QUOTATION MARK}", "")
    return "".join(character if character.isalnum() else " " for character in text).split()


def is_dose(word):
    return word in UNITS or re.fullmatch(rf"\d+({'|'.join(UNITS)}|g)?", word) is not None


def words(text, stop_words=STOP_WORDS, keep_doses=False):
    return [word for word in split(text) if word not in stop_words and (keep_doses or not is_dose(word))]
