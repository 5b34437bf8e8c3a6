"""Code systems. Each function gives a code as normalised (level "") and at each roll-up level, or None if unknown."""

import re

LEVELS = {
    "icd9": ["subcategory", "category", "chapter"],
    "icd10": ["3_decimals", "2_decimals", "subcategory", "category", "chapter"],
    "atc": ["atc4", "atc3", "atc2", "atc1"],
    "ndc": ["product", "labeler"],
}
ICD9_STARTS = [1, 140, 240, 280, 290, 320, 390, 460, 520, 580, 630, 680, 710, 740, 760, 780, 800, 1000]
ICD10_CHAPTERS = [
    *["A00-B99", "C00-D49", "D50-D89", "E00-E89", "F01-F99", "G00-G99", "H00-H59", "H60-H95", "I00-I99", "J00-J99"],
    *["K00-K95", "L00-L99", "M00-M99", "N00-N99", "O00-O9A", "P00-P96", "Q00-Q99", "R00-R99", "S00-T88", "V00-Y99"],
    "Z00-Z99",
]


def dotted(category, decimals):
    return f"{category}.{decimals}" if decimals else category


def icd9(code, column_uses_dots):
    short = re.fullmatch(r"(\d{1,2})(\.\d{0,2})?", code)
    if short and (short[2] or column_uses_dots):
        code = short[1].zfill(3) + (short[2] or "")
    match = re.fullmatch(r"(\d{3}|V\d{2})\.?(\d{0,2})", code) or re.fullmatch(r"(E\d{3})\.?(\d?)", code)
    if not match:
        return None
    category, decimals = match.groups()
    if category[0] in "VE":
        chapter = {"V": "V01-V91", "E": "E000-E999"}[category[0]]
    else:
        after = next(index for index, start in enumerate(ICD9_STARTS) if start > int(category))
        chapter = f"{ICD9_STARTS[after - 1]:03}-{ICD9_STARTS[after] - 1:03}"
    return {
        "": dotted(category, decimals),
        "subcategory": dotted(category, decimals[:1]),
        "category": category,
        "chapter": chapter,
    }


def icd10(code):
    match = re.fullmatch(r"([A-Z]\d[A-Z\d])\.?([A-Z\d]{0,4})", code)
    if not match:
        return None
    category, decimals = match.groups()
    return {
        "": dotted(category, decimals),
        "3_decimals": dotted(category, decimals[:3].rstrip("X")),
        "2_decimals": dotted(category, decimals[:2].rstrip("X")),
        "subcategory": dotted(category, decimals[:1].rstrip("X")),
        "category": category,
        "chapter": next(chapter for chapter in ICD10_CHAPTERS if chapter[:3] <= category <= chapter[4:]),
    }


def atc(code):
    if not re.fullmatch(r"[A-Z](\d\d([A-Z]([A-Z](\d\d)?)?)?)?", code):
        return None
    return {"": code, "atc4": code[:5], "atc3": code[:4], "atc2": code[:3], "atc1": code[:1]}


def ndc(code):
    pieces = code.split("-")
    if [len(piece) for piece in pieces] in ([4, 4, 2], [5, 3, 2], [5, 4, 1], [5, 4, 2]):
        code = pieces[0].zfill(5) + pieces[1].zfill(4) + pieces[2].zfill(2)
    if not re.fullmatch(r"\d{11}", code):
        return None
    return {"": code, "product": code[:9], "labeler": code[:5]}


def levels(text, system, column_uses_dots=False):
    """A code that its system does not recognise counts as typed, and is in no roll-up."""
    code = text.strip().upper()
    if system == "icd9":
        return icd9(code, column_uses_dots) or {"": code}
    if system is None:
        return {"": code}
    return {"icd10": icd10, "atc": atc, "ndc": ndc}[system](code) or {"": code}
