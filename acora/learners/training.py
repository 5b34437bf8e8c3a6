"""Fitting a plan and a learner together, and scoring the pair on held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from acora.errors import DataError, OptionError
from acora.learners.builtin import LEARNERS, Examples
from acora.learners.model import Model
from acora.learners.predictors import Matrix, Scaling
from acora.learners.splits import Split, forward_splits, grouped_splits
from acora.plan import Plan
from acora.planning.options import Options, check_choice
from acora.running.fit import Fitted, fit
from acora.running.labels import whereabouts
from acora.running.requests import Rows
from acora.running.session import Session, silent
from acora.running.transform import feature_matrix, open_plan

# More folds give each row more teachers. That is safe here, since every score comes from refitting the plan.
FOLDS = 5


@dataclass(frozen=True)
class Foreign:
    """Any scikit-learn estimator. One that cannot take missing values gets them filled in, and its inputs scaled."""

    estimator: Any
    scaling: Scaling | None
    classifies: bool

    def inputs(self, table: Matrix) -> Matrix:
        return self.scaling.apply(table) if self.scaling else table

    def scores(self, table: Matrix) -> Matrix:
        inputs = self.inputs(table)
        if not self.classifies:
            return np.asarray(self.estimator.predict(inputs)).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(inputs))
        return np.asarray(self.estimator.predict(inputs)[:, None] == self.estimator.classes_, dtype=float)


class Trained(NamedTuple):
    model: Model
    fitted: Fitted
    examples: Examples


def train(session: Session, rows: Any, y: Any, options: Options, learner: Any, seed: int) -> Trained:
    """`options.task` must say which it is."""
    if isinstance(learner, str):
        check_choice("learner", learner, LEARNERS)
    elif not hasattr(learner, "fit"):
        raise OptionError(f"learner must be one of {', '.join(LEARNERS)} or a scikit-learn estimator, not {learner!r}.")
    if y is None:
        raise DataError("A model needs labels. Pass y, or name the column under `target.label`.")
    fitted = fit(session, rows, y, options)
    assert fitted.labels is not None
    labelled = fitted.labels.is_valid().to_numpy(zero_copy_only=False)
    labels = fitted.labels.drop_null().to_numpy(zero_copy_only=False)
    classes: list[Any] = []
    if options.task == "classification":
        distinct, labels = np.unique(labels, return_inverse=True)
        if len(classes := distinct.tolist()) < 2:
            raise DataError(f"Every label is {classes[0]!r}. A classifier needs at least two classes.")

    numeric = fitted.blueprint.keeping(feature for feature in fitted.blueprint.features if not feature.is_text)
    table = feature_matrix(fitted.session, numeric, fitted.router)
    table = table if labelled.all() else table[labelled]
    useful = _informative(table)
    examples = Examples(
        table[:, useful], labels, len(classes), whereabouts(fitted.session, fitted.group)["group"][labelled]
    )
    predictor = LEARNERS[learner](examples, seed) if isinstance(learner, str) else _fit_foreign(learner, examples)
    plan = Plan(numeric.keeping(numeric.features[index] for index in useful))
    return Trained(Model(plan, predictor, tuple(classes)), fitted, examples)


def validation_splits(trained: Trained, count: int, seed: int) -> tuple[str, list[Split]]:
    """Splits of the labelled rows: forward in time with a horizon, else by group. Also which of the two it is."""
    session, labels, examples = trained.fitted.session, trained.fitted.labels, trained.examples
    assert labels is not None
    labelled = np.flatnonzero(labels.is_valid().to_numpy(zero_copy_only=False))
    if session.layout.resolved.target.horizon:
        times = whereabouts(session, trained.fitted.group)
        kind, splits = "time", forward_splits(times["cutoff"][labelled], times["known"][labelled], count)
    else:
        kind, splits = (
            "group",
            grouped_splits(examples.groups, examples.labels if examples.classes else None, count, seed),
        )
    # A split with one class on either side can be neither fitted nor scored.
    usable = [split for split in splits if all(len(np.unique(examples.labels[side])) > 1 for side in split)]
    return kind, [(labelled[train], labelled[test]) for train, test in usable]


def metric_for(model: Model) -> str:
    return "r2" if not model.classes else "roc_auc" if len(model.classes) == 2 else "accuracy"


def cross_validate(
    session: Session,
    rows: Rows,
    labels: pa.Array,
    options: Options,
    learner: Any,
    seed: int,
    splits: list[Split],
    metric: str,
) -> Iterator[float]:
    """The score of each split. The plan is refitted every time, so that no held-out label shapes a feature."""
    quiet = replace(session, progress=silent)
    for index, (training, held_out) in enumerate(splits):
        session.progress("Cross-validating", index, len(splits))
        model = train(quiet, rows.take(training), labels.take(training), options, learner, seed).model
        blueprint = model.plan.blueprint
        scores = model.predictor.scores(
            feature_matrix(open_plan(session.engine, blueprint, rows.take(held_out)), blueprint)
        )
        truth = labels.take(held_out).to_numpy(zero_copy_only=False)
        if metric == "roc_auc":
            yield float(roc_auc_score(truth == model.classes[1], scores[:, 1]))
        elif metric == "accuracy":
            yield float(accuracy_score(truth.astype(str), model.decide(scores).astype(str)))
        else:
            yield float(r2_score(truth, model.decide(scores)))
    session.progress("Cross-validating", len(splits), len(splits))


def _informative(table: Matrix) -> NDArray[np.intp]:
    """The columns that vary, each once."""
    first: dict[int, int] = {}
    for index, column in enumerate(table.T):
        # Rounded, so that the last bits of a sum, which vary from run to run, decide nothing.
        with np.errstate(over="ignore"):
            rounded = np.nan_to_num(column.astype(np.float32), nan=np.inf) + 0
        if rounded.min() != rounded.max():
            first.setdefault(hash(rounded.tobytes()), index)
    if not first:
        raise DataError("Every feature is the same for all the training rows, so there is nothing to learn from.")
    return np.array(list(first.values()))


def _fit_foreign(learner: Any, examples: Examples) -> Foreign:
    scaling = None if _takes_missing_values(learner) else Scaling.fit(examples.table)
    foreign = Foreign(clone(learner), scaling, bool(examples.classes))
    foreign.estimator.fit(foreign.inputs(examples.table), examples.labels)
    return foreign


def _takes_missing_values(learner: Any) -> bool:
    if isinstance(learner, Pipeline):
        steps = [step for _, step in learner.steps if hasattr(step, "fit")]
        # Scalers let missing values through, so the pipeline needs an imputer or must take them all the way.
        return any(hasattr(step, "missing_values") for step in steps) or all(map(_takes_missing_values, steps))
    return bool(get_tags(learner).input_tags.allow_nan)
