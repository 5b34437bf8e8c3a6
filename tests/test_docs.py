"""The examples in the README and the docs run as they are written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import acora

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "fixtures" / "hospital", tmp_path / "fixtures" / "hospital")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page):
    names = {}
    exec(examples(page, "python"), names)
    assert len(names["features"]) > 1000


def test_the_commands_run():
    for line in examples("docs/commands.md", "sh").splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True, capture_output=True)
    assert Path("scores.csv").read_text().count("\n") == Path("fixtures/hospital/stays.csv").read_text().count("\n")


@pytest.mark.parametrize("page", ["README.md", "docs/schema.md"])
def test_the_schemas_fit_the_bundled_data(page):
    Path("fixtures/hospital/example.yaml").write_text(examples(page, "yaml"))
    featurizer = acora.Featurizer("fixtures/hospital/example.yaml").fit(Path("fixtures/hospital/stays.csv"))
    assert "medications" in set(featurizer.plan_.describe()["table"])
