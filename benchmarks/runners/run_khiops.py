"""Khiops, deploying hand-written rules. Its engine reads and writes sorted text files, which is on the clock.

Each call starts the engine afresh, so its start-up cannot be left out.
"""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
from job import CORES, FEATURES, Job, require_isolation, timed, to_sample_std
from khiops import core as kh
from pyarrow import csv

RULES = {
    "sum": "TableSum",
    "mean": "TableMean",
    "min": "TableMin",
    "max": "TableMax",
    "std": "TableStdDev",
    "distinct": "TableCountDistinct",
    "mode": "TableMode",
}
# The events are an external table, since many target rows share them; a selection gives each row its cutoff.
DICTIONARY = """\
Dictionary Target {{
    Unused Categorical entity_id;
    Unused Numerical cutoff;
    Unused Entity(Owner) owner [entity_id];
    Unused Table(Event) history = TableSelection(GetTable(owner, events), L(ts, .cutoff));
    Numerical count = TableCount(history);
    {features}
}};
Root Dictionary Owner (entity_id) {{
    Categorical entity_id;
    Table(Event) events;
}};
Dictionary Event (entity_id) {{
    Categorical entity_id;
    Numerical ts;
    {columns}
}};
"""


def dictionary(job):
    features = [
        f"{'Categorical' if statistic == 'mode' else 'Numerical'} {name} = {RULES[statistic]}(history, {column});"
        for name, (column, statistic) in job.features.items()
    ]
    columns = [f"{'Numerical' if column in job.numbers else 'Categorical'} {column};" for column in job.columns]
    return DICTIONARY.format(features="\n".join(features), columns="\n".join(columns))


def to_arrow(frame, clock, columns=()):
    """Keys are text to Khiops. Times go as whole seconds, which fit its ten digits and parse faster than dates."""
    table = pa.Table.from_pandas(frame[["entity_id", clock, *columns]], preserve_index=False)
    table = table.set_column(0, "entity_id", table["entity_id"].cast(pa.string()))
    return table.set_column(1, clock, table[clock].cast(pa.timestamp("s")).cast(pa.int64()))


def write(table, path):
    csv.write_csv(table, path, csv.WriteOptions(delimiter="\t", quoting_style="none"))


require_isolation()  # MPI opens ports.
job = Job.given()
target, events = map(pd.read_parquet, job.files)
# Left to choose a transport, MPI spends a second of every start looking for network hardware.
os.environ |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "KHIOPS_PROC_NUMBER": str(CORES)}
os.environ |= {"KHIOPS_TMP_DIR": str(Path.cwd()), "KHIOPS_LAST_RUN_DIR": str(Path.cwd())}
print(kh.get_runner().khiops_version)  # Finds the engine before the clock starts.

with timed():
    history = to_arrow(events, "ts", job.columns).sort_by("entity_id")
    write(history, "events.tsv")
    write(pa.table({"entity_id": history["entity_id"].unique()}), "owners.tsv")
    del history
    write(to_arrow(target, "cutoff"), "target.tsv")
    Path("rules.kdic").write_text(dictionary(job))
    kh.deploy_model(
        "rules.kdic",
        "Target",
        "target.tsv",
        "features.tsv",
        additional_data_tables={"/Owner": "owners.tsv", "/Owner/events": "events.tsv"},
        header_line=True,
        field_separator="\t",
    )
    features = csv.read_csv(
        "features.tsv",
        parse_options=csv.ParseOptions(delimiter="\t", ignore_empty_lines=False),
        convert_options=csv.ConvertOptions(strings_can_be_null=True),
    ).to_pandas()

to_sample_std(features, job)
# The count, sums and distinct counts of no rows can be missing.
zeros = [name for name, (_, statistic) in job.features.items() if statistic in ("sum", "distinct")]
features.fillna(dict.fromkeys(["count", *zeros], 0)).to_parquet(FEATURES)
