"""A schema's column: what a row puts in its bag, or among its numbers."""

from fractions import Fraction

from reference import codes, words
from reference.cells import canonical, present
from reference.clocks import EPOCH, elapsed


class Column:
    def __init__(self, name, spec, table_missing, rows, expressions):
        self.name = name
        self.spec = {"kind": spec} if isinstance(spec, str) else spec
        self.kind = self.spec["kind"]
        self.is_number = self.kind in ("number", "date")
        self.missing = [*table_missing, *self.spec.get("missing", [])]
        self.rows, self.expressions = rows, expressions

        system = self.spec.get("system")
        self.systems = set(system["values"].values()) if isinstance(system, dict) else {system} - {None}
        self.uses_dots = any(
            "." in code for row in rows if self.system_of(row) == "icd9" for code in self.codes_as_typed(row)
        )

    @property
    def holds_one_value(self):
        return self.kind != "text" and "separator" not in self.spec and len(self.spec.get("from", [self.name])) == 1

    def cells(self, row):
        if "sql" in self.spec:
            cells = [self.expressions[self.spec["sql"]](row)]
        else:
            cells = [row[name] for name in self.spec.get("from", [self.name])]
        return [cell for cell in cells if present(cell, self.missing) is not None]

    def numbers(self, row, cutoff):
        if self.kind == "number":
            return [Fraction(cell) for cell in self.cells(row)]
        return [elapsed(EPOCH, cell) if cutoff is None else elapsed(cell, cutoff) for cell in self.cells(row)]

    def items(self, row, level="", name_system=False):
        if self.kind == "text":
            options = {name: self.spec[name] for name in ("stop_words", "keep_doses") if name in self.spec}
            return [word for cell in self.cells(row) for word in words.words(cell, **options)]
        if self.kind != "code":
            return [canonical(cell) for cell in self.cells(row)]
        system = self.system_of(row)
        prefix = f"{system}:" if system and name_system else ""
        found = []
        for code in self.codes_as_typed(row):
            levels = codes.levels(code, system, self.uses_dots)
            if level in levels:
                found.append(prefix + levels[level])
            elif len(levels) > 1:
                # Beside ICD-10, an ICD-9 code is already coarser than the levels that only ICD-10 has.
                found.append(prefix + levels[""])
        return found

    def system_of(self, row):
        system = self.spec.get("system")
        if not isinstance(system, dict):
            return system
        return {canonical(key): name for key, name in system["values"].items()}.get(canonical(row[system["column"]]))

    def codes_as_typed(self, row):
        texts = [canonical(cell) for cell in self.cells(row)]
        if "separator" in self.spec:
            texts = [piece for text in texts for piece in text.split(self.spec["separator"])]
        return [text for text in texts if text.strip()]

    def excludes(self, row):
        return any(self.holds(row, value) for value in self.spec.get("exclude", []))

    def holds(self, row, value):
        if self.kind == "text":
            return any(set(words.split(value)) <= set(words.split(cell)) for cell in self.cells(row))
        if self.kind == "code":
            system = self.system_of(row)
            ancestor = codes.levels(value, system, self.uses_dots)[""]
            return any(
                ancestor in codes.levels(code, system, self.uses_dots).values() for code in self.codes_as_typed(row)
            )
        return canonical(value) in [canonical(cell) for cell in self.cells(row)]
