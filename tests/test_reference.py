"""The reference itself gives the values of worked examples, so that agreeing with it means something."""

import ast
import math
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from reference import bags, cells, clocks, codes, quantities, teaching, words

# Two positive bags and two negative ones over the values a, b and c, each from a group of its own.
TEACHERS = [Counter("aab"), Counter("a"), Counter("bbc"), Counter("bc")]
NEW = Counter("aac")


def lesson(labels="++--", groups="wxyz", numeric=False):
    return teaching.Lesson(list(groups), list(labels), TEACHERS, ["a", "b", "c"], numeric)


def test_the_reference_imports_only_itself_and_the_standard_library():
    imported = set()
    for file in (Path(__file__).parent / "reference").glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"reference"}


@pytest.mark.parametrize(
    ("k", "shares"), [("+", [3 / 4, 1 / 4, 0]), ("-", [0, 3 / 5, 2 / 5]), (None, [3 / 9, 4 / 9, 2 / 9])]
)
def test_references_pool_the_counts_of_a_class(k, shares):
    assert [float(share) for share in lesson().reference(k).values()] == pytest.approx(shares)


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("cosine", [0.1515, 0.7519, 0.3356, -0.6005]),
        ("euclidean", [0.4249, 0.8994, 0.5666, -0.4745]),
        ("manhattan", [0.6667, 1.3333, 0.8889, -0.6667]),
        ("mahalanobis", [1.6053, 2.5084, 1.7550, -0.9032]),
        ("log_likelihood", [-3.0651, -5.1397, -3.5835, 2.0746]),
    ],
)
@pytest.mark.parametrize("bag", [NEW, NEW + Counter("??")], ids=["as it is", "with unseen values"])
def test_distances_match_the_worked_example(statistic, expected, bag):
    found = [lesson().distance(statistic, bag, k) for k in ("+", "-", None)]
    found.append(lesson().difference(statistic, bag, "+"))
    assert [float(distance) for distance in found] == pytest.approx(expected, abs=5e-5)


def test_discriminative_counts_match_the_worked_example():
    choices = [("common", None), ("common", "+"), ("common", "-"), ("discriminative", "+")]
    assert [lesson().discriminative_count(form, NEW, k) for form, k in choices] == [0, 2, 0, 2]


def test_log_odds_are_shrunk_towards_the_prior_and_count_each_value_once():
    # Both holders of a are positive: (2 + 5) / 12, or odds of 7 to 5. Both holders of c are negative.
    found = [lesson().log_odds(form, Counter("aa?"), "+") for form in ("sum", "mean", "max")]
    assert found == pytest.approx([math.log(7 / 5), math.log(7 / 5) / 2, math.log(7 / 5)])
    assert lesson().odds("c", "+") == pytest.approx(math.log(5 / 7))
    assert lesson([9, 5, 1, 1], numeric=True).odds("a", None) == pytest.approx((14 - 2 * 4) / 12)


@pytest.mark.parametrize("poor", [lesson(groups="wwww"), lesson(labels="----"), lesson(labels="++++")])
def test_one_group_or_one_class_teaches_only_the_prior(poor):
    assert poor.reference("+") == poor.reference("+", rest=True) == lesson().reference(None)
    assert poor.odds("a", "+") == 0


def test_a_label_equal_to_a_tercile_is_in_the_lower_class():
    assert teaching.terciles([1, 2, 3, 4, 5, 6]) == ["low", "low", "middle", "middle", "high", "high"]
    assert teaching.terciles([1, 1, 1, 2]) == ["low", "low", "low", "high"]


def test_earlier_periods_take_the_remainder():
    assert list(teaching.period_ends([0, *range(14)]).values()) == [1, 1, 3, 3, *range(4, 14)]


def test_a_group_falls_in_one_part_however_it_is_spelt():
    # The md5 of "7" starts 8f14e45fceea167.
    assert {cells.part([text], 1000) for text in ("7", "007", "7.00")} == {0x8F14E45FCEEA167 % 1000}


def test_a_month_before_the_end_of_march_is_the_end_of_february():
    assert clocks.shift(datetime(2024, 3, 31, 9), "1mo", -1) == datetime(2024, 2, 29, 9)
    assert clocks.shift(datetime(2024, 2, 29), "1y", -1) == datetime(2023, 2, 28)


def test_ties_in_time_go_to_known_and_then_to_the_value():
    readings = [quantities.Reading(*fields) for fields in [(1, 1, 4), (1, 1, 3), (1, 2, 0), (3, 3, 9), (3, 4, 5)]]
    assert [quantities.of_numbers(statistic, readings) for statistic in ("first", "last")] == [3, 5]


def test_ties_between_values_go_by_code_point():
    assert bags.mode(Counter("aaBBz")) == "B"
    assert bags.vocabulary("wxyy", [Counter("azB"), Counter("azB"), Counter("zq"), Counter("q")], 2, 2) == ["z", "B"]


@pytest.mark.parametrize(
    ("system", "typed", "levels"),
    [
        ("icd9", "25001", ["250.01", "250.0", "250", "240-279"]),
        ("icd9", " v5861", ["V58.61", "V58.6", "V58", "V01-V91"]),
        ("icd9", "E8490", ["E849.0", "E849.0", "E849", "E000-E999"]),
        ("icd9", "38.9", ["038.9", "038.9", "038", "001-139"]),
        ("icd9", "250.00", ["250.00", "250.0", "250", "240-279"]),
        ("icd9", "38", ["38"]),
        ("icd10", "s72001a", ["S72.001A", "S72.001", "S72.00", "S72.0", "S72", "S00-T88"]),
        ("icd10", "W19.XXXA", ["W19.XXXA", "W19", "W19", "W19", "W19", "V00-Y99"]),
        ("atc", "A10BA02", ["A10BA02", "A10BA", "A10B", "A10", "A"]),
        ("ndc", "1234-5678-90", ["01234567890", "012345678", "01234"]),
        ("ndc", "12345-678-90", ["12345067890", "123450678", "12345"]),
        ("ndc", "12345-6789-0", ["12345678900", "123456789", "12345"]),
        ("ndc", "1234567890", ["1234567890"]),
    ],
)
def test_codes_are_normalised_and_rolled_up(system, typed, levels):
    assert list(codes.levels(typed, system).values()) == levels


def test_short_icd9_codes_are_padded_in_a_column_that_uses_dots():
    assert codes.levels("38", "icd9", column_uses_dots=True)[""] == "038"


def test_words_lose_doses_units_and_stop_words():
    assert words.words("Oil of St. John's wort 0.5g, 10 ML with B12") == ["oil", "st", "johns", "wort", "b12"]
