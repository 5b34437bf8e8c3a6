"""Write a synthetic workload for timing: `python benchmarks/workloads.py NAME FOLDER [--seed N]`.

A workload is a target table with a cutoff and a label on each row, a dated table of events, and a schema.yaml.
"""

import argparse
import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

START = np.datetime64("2022-01-01", "ns")
WEEK = 7 * 86_400
YEAR = 365 * 86_400
CATEGORIES = 20
MERCHANTS = 5_000


@dataclass(frozen=True)
class Workload:
    rows: int = 40_000
    entities: int = 20_000
    events: int = 800_000
    codes: int = 10_000
    hot: bool = False  # Busy entities get more cutoffs too, so the matched pairs grow quadratically.
    weekly: bool = False  # Every entity shares the same few cutoffs.
    every_code: bool = False  # Left to chance, half of a long tail would never be drawn.
    text_keys: bool = False
    shuffled: bool = False
    wide: bool = False
    reviews: int = 0


WORKLOADS = {
    "tiny": Workload(1_000, 500, 20_000),
    "ordinary": Workload(),
    "large": Workload(200_000, 100_000, 4_000_000),
    "hot": Workload(hot=True),
    "snapshots": Workload(rows=52 * 20_000, weekly=True),
    "huge": Workload(1_000_000, 500_000, 40_000_000),
    "tenfold": Workload(400_000, 200_000, 8_000_000),
    "text_keys": Workload(text_keys=True),
    "unsorted": Workload(shuffled=True),
    "wide": Workload(wide=True),
    "two_hops": Workload(reviews=200_000),
    "many_codes": Workload(events=4_000_000, codes=1_000_000, every_code=True),
}


def popularity(rng, size, exponent=1.0):
    """Zipf probabilities, shuffled so that an id says nothing about how common it is."""
    shares = np.arange(1.0, size + 1) ** -exponent
    return rng.permutation(shares / shares.sum())


def draw(rng, shares, size):
    return rng.choice(len(shares), size, p=shares)


def spell(prefix, numbers):
    return pd.array([f"{prefix}{number}" for number in range(numbers.max() + 1)], dtype="str").take(numbers)


def categories(rng, size):
    return spell("k", draw(rng, popularity(rng, CATEGORIES), size))


def amounts(rng, size):
    return rng.lognormal(3, 1, size).round(2)


def moments(seconds):
    return START + seconds.astype("timedelta64[s]")


def times(rng, size):
    return moments(np.sort(rng.integers(0, 2 * YEAR, size)))


def draw_events(rng, workload, activity):
    """Two years of events, with their codes still as numbers."""
    size = workload.events
    entities = draw(rng, activity, size)
    codes = draw(rng, popularity(rng, workload.codes), size)
    if workload.every_code:
        codes[rng.choice(size, workload.codes, replace=False)] = np.arange(workload.codes)
    return pd.DataFrame(
        {
            "event_id": np.arange(size),
            "entity_id": entities,
            "ts": times(rng, size),
            "code": codes,
            "category": categories(rng, size),
            "amount": amounts(rng, size),
            "quantity": 1 + rng.poisson(2, size),
        }
    )


def draw_target(rng, workload, activity, events):
    """Cutoffs fall in the second year, and labels follow the codes of the first, so every row can see its signal."""
    ids = np.arange(workload.rows)
    turns, entities = np.divmod(ids, workload.entities)
    if workload.hot:
        entities = draw(rng, activity, workload.rows)
    seconds = turns * WEEK if workload.weekly else rng.choice(YEAR, workload.rows, replace=False)

    first_year = events.loc[events.ts < START + np.timedelta64(YEAR, "s"), ["entity_id", "code"]]
    effects = pd.Series(rng.normal(size=workload.codes)[first_year.code], index=first_year.entity_id).groupby(level=0)
    risks = (effects.sum() / np.sqrt(1 + effects.size())).reindex(entities, fill_value=0).to_numpy()
    labels = rng.logistic(size=workload.rows) < 2 * risks - 1
    return pd.DataFrame(
        {"id": ids, "entity_id": entities, "cutoff": moments(YEAR + seconds), "label": labels.astype(int)}
    )


def write(name, folder, seed=0):
    """Write the workload's Parquet files and schema.yaml. Variations are drawn last, so they change nothing else."""
    workload, folder, rng = WORKLOADS[name], Path(folder), np.random.default_rng(seed)
    activity = popularity(rng, workload.entities, 0.8)
    events = draw_events(rng, workload, activity)
    target = draw_target(rng, workload, activity, events)
    events["code"] = spell("C", events.code.to_numpy())
    kinds = {"code": "code", "category": "category", "amount": "number", "quantity": "number"}

    if workload.text_keys:
        keys = pd.array([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(workload.entities)], dtype="str")
        for frame in (target, events):
            frame["entity_id"] = keys.take(frame.entity_id.to_numpy())
    if workload.shuffled:
        events = events.sample(frac=1, random_state=rng)
    if workload.wide:
        numbers = {f"number_{i}": amounts(rng, len(events)) for i in range(3, 81)}
        texts = {f"category_{i}": categories(rng, len(events)) for i in range(3, 21)}
        events = pd.concat([events, pd.DataFrame(numbers | texts)], axis=1)
        kinds |= dict.fromkeys(numbers, "number") | dict.fromkeys(["code", *texts], "category")

    frames = {"target": target, "events": events}
    tables = {"target": {"key": "id", "columns": {}}, "events": {"time": "ts", "columns": kinds}}
    links = ["target.entity_id = events.entity_id"]
    if workload.reviews:
        # The same merchants are busy in both tables, which is what makes the second hop expensive.
        custom = popularity(rng, MERCHANTS)
        events["merchant_id"] = draw(rng, custom, len(events))
        frames["reviews"] = pd.DataFrame(
            {
                "review_id": np.arange(workload.reviews),
                "merchant_id": draw(rng, custom, workload.reviews),
                "ts": times(rng, workload.reviews),
                "topic": categories(rng, workload.reviews),
                "stars": rng.integers(1, 6, workload.reviews),
            }
        )
        tables["reviews"] = {"time": "ts", "columns": {"topic": "category", "stars": "number"}}
        links.append("events.merchant_id = reviews.merchant_id")

    folder.mkdir(parents=True, exist_ok=True)
    for table, frame in frames.items():
        frame.to_parquet(folder / f"{table}.parquet", index=False)
    schema = {
        "target": {"table": "target", "label": "label", "cutoff": "cutoff", "group": "entity_id"},
        "tables": {table: {"source": f"{table}.parquet", **keys} for table, keys in tables.items()},
        "links": links,
    }
    # Written last, so that a folder with a schema is complete.
    (folder / "schema.yaml").write_text(yaml.safe_dump(schema, sort_keys=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    write(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
