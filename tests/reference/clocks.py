"""Moments and lengths of time, on the calendar or on a numeric clock."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from fractions import Fraction

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
MONTHS = {"mo": 1, "y": 12}
EPOCH = datetime(1970, 1, 1)


def moment(value):
    return datetime.combine(value, time()) if type(value) is date else value


def midnight(value):
    return datetime.combine(moment(value).date(), time())


def shift(start, length, direction):
    if not isinstance(length, str):
        return start + direction * length
    amount, unit = re.fullmatch(r"(\d+)([a-z]+)", length).groups()
    amount = direction * int(amount)
    if unit in SECONDS:
        return start + timedelta(seconds=amount * SECONDS[unit])
    year, month = divmod(start.year * 12 + start.month - 1 + amount * MONTHS[unit], 12)
    return start.replace(year=year, month=month + 1, day=min(start.day, calendar.monthrange(year, month + 1)[1]))


def elapsed(start, end):
    """In days, or in the units of a numeric clock."""
    if isinstance(start, date):
        return Fraction((moment(end) - moment(start)) // timedelta(microseconds=1), 86_400 * 10**6)
    return Fraction(end) - Fraction(start)


def in_window(when, cutoff, window):
    return window == "all" or when >= shift(cutoff, window, -1)


def widest(windows):
    if "all" in windows:
        return "all"
    return max(windows, key=lambda window: shift(EPOCH, window, 1) if isinstance(window, str) else window)
