"""Links between tables, written `a.x = b.y` or `a.(x, y) = b.(x, y)`."""

import re
from typing import NamedTuple

_NAME = r'"(?:[^"]|"")+"|[^".,()=]+'
_END = rf"\s*({_NAME})\.\s*(\(\s*(?:{_NAME})(?:\s*,\s*(?:{_NAME}))*\s*\)|{_NAME})\s*"


class End(NamedTuple):
    table: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.table}.{self.columns[0] if len(self.columns) == 1 else '(' + ', '.join(self.columns) + ')'}"


class Link(NamedTuple):
    start: End
    end: End

    @classmethod
    def parse(cls, text: str) -> "Link":
        match = re.fullmatch(f"{_END}={_END}", text)
        if not match:
            raise ValueError(
                f"{text!r} is not a link. Write `a.x = b.y` or `a.(x, y) = b.(x, y)`, "
                "with double quotes around a name that holds punctuation."
            )
        link = cls(_end(match[1], match[2]), _end(match[3], match[4]))
        if len(link.start.columns) != len(link.end.columns):
            raise ValueError(f"{text!r} has a different number of columns on each side.")
        if link.start == link.end:
            raise ValueError(f"{text!r} links a column to itself. List the table again under a second name.")
        return link

    def reversed(self) -> "Link":
        return Link(self.end, self.start)

    def __str__(self) -> str:
        return f"{self.start} = {self.end}"


def _end(table: str, columns: str) -> End:
    return End(_name(table), tuple(_name(name) for name in re.findall(_NAME, columns) if name.strip()))


def _name(written: str) -> str:
    return written[1:-1].replace('""', '"') if written.startswith('"') else written.strip()
