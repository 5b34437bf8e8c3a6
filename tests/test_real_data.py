"""Schemas written for public data sets, which are read in place and are not part of the project."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same

import acora

# With no such folder there are no parameters, and pytest skips the test.
SCHEMAS = sorted((Path(__file__).parents[2] / "shared/data").glob("*/schema.yaml"))


@pytest.mark.filterwarnings("ignore::acora.AcoraWarning")
@pytest.mark.parametrize("path", SCHEMAS, ids=lambda path: path.parent.name)
def test_a_real_schema_gives_one_finite_row_for_each_request(path):
    schema = acora.Schema.load(path)
    source = path.parent / schema.target_table.source
    stored = pd.read_parquet(source) if source.suffix == ".parquet" else pd.read_csv(source)
    X = stored.sample(frac=1, random_state=0)[:1000]
    featurizer = acora.Featurizer(schema)
    table = featurizer.fit_transform(X, X[schema.target.label])

    assert table.index.equals(X.index)
    assert not np.isinf(table).any().any()
    varying = featurizer.plan_.describe()[table.nunique().to_numpy() > 1]
    assert {"count", "cosine"} <= set(varying["statistic"])
    assert_same(featurizer.transform(X[:20]), table[:20])
