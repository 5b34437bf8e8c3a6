"""Statistics of bags that need no labels. A bag is a Counter."""

import math


def distinct(bag):
    return len(bag)


def entropy(bag):
    if not bag:
        return None
    return -sum(count / bag.total() * math.log(count / bag.total()) for count in bag.values())


def mode(bag):
    return greatest(bag) if bag else None


def greatest(scores):
    """The value with the greatest score. Python compares text by code point, which is the rule for ties."""
    return min(scores, key=lambda value: (-scores[value], value))


def vocabulary(groups, bags, min_support, max_vocabulary):
    holders = {}
    for group, bag in zip(groups, bags, strict=True):
        for value in bag:
            holders.setdefault(value, []).append(group)
    supported = [value for value in holders if len(set(holders[value])) >= min_support]
    return sorted(supported, key=lambda value: (-len(holders[value]), value))[:max_vocabulary]
