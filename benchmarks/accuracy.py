"""Logistic regression with and without the label-aware features: `python benchmarks/accuracy.py DATA [TASK ...]`.

DATA holds a folder for each task, with a schema.yaml whose target table has a `fold` column. Each fold from 0 up is
scored by a model trained on all other rows. Nothing is chosen per task.
"""

import argparse
import time
import warnings
from pathlib import Path
from statistics import fmean

import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score

import acora
from acora.planning.candidates import AUTO_BUDGET
from acora.planning.statistics import LABEL_FREE

TASKS = ("meps", "nhanes", "eicu", "cora", "berka", "f1", "mutagenesis", "diabetes130")


def score(schema, **options):
    rows = pd.read_parquet(schema.folder / schema.target_table.source)
    labels, scores = rows[schema.target.label], []
    for fold in sorted(rows.fold[rows.fold >= 0].unique()):
        test = rows.fold == fold
        model = acora.RelationalClassifier(schema, **options).fit(rows[~test], labels[~test])
        if len(model.classes_) == 2:
            scores.append(roc_auc_score(labels[test], model.predict_proba(rows[test])[:, 1]))
        else:
            scores.append(accuracy_score(labels[test], model.predict(rows[test])))
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", acora.AcoraWarning)
    print("| Task | Without label-aware features | With | Seconds a fold, with |\n|---|---|---|---|")
    for task in arguments.tasks:
        schema = acora.Schema.load(arguments.data / task / "schema.yaml")
        without = score(schema, statistics=LABEL_FREE, max_features=AUTO_BUDGET)
        start = time.perf_counter()
        scores = score(schema)
        seconds = (time.perf_counter() - start) / len(scores)
        print(f"| {task} | {fmean(without):.3f} | {fmean(scores):.3f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
