import filecmp
from pathlib import Path

import pandas as pd
from acora.fixtures.generate import PNEUMONIA, generate, write

HOSPITAL = Path(__file__).parents[1] / "fixtures" / "hospital"


def test_the_bundled_copy_is_what_the_generator_writes(tmp_path):
    write(tmp_path, generate())
    names = sorted(path.name for path in HOSPITAL.iterdir())
    assert filecmp.cmpfiles(HOSPITAL, tmp_path, names, shallow=False) == (names, [], [])


def test_another_seed_gives_other_patients():
    assert generate(20, seed=1) == generate(20, seed=1) != generate(20, seed=2)


def test_the_hospital_has_the_shape_of_the_contest_data():
    stays = pd.read_csv(HOSPITAL / "stays.csv", dtype=str)
    has_code = (stays[[f"diagnosis_{place}" for place in (1, 2, 3, 4)]] == PNEUMONIA).any(axis=1)
    assert has_code.equals(stays.pneumonia == "1")
    assert pd.read_csv(HOSPITAL / "demographics.csv").patient_id.duplicated().any()
