"""A file that is too large to hold gives the model that it would give if it were held."""

import json

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from command_line import customers, error_of, sapwood
from numpy.testing import assert_array_equal
from sapwood._input import spilling

FRAME = customers(4000).assign(
    ratio=lambda rows: rows["spend"].fillna(9) / (1 + rows["visits"]),
    weight=np.arange(4000) % 5,
    note=lambda rows: [f"customer {row} has {one} left us" for row, one in enumerate(rows["left"])],
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sapwood._cli.reading.parquet_file._MAX_ROWS_IN_BATCH", 300)
    monkeypatch.setattr(spilling, "_ROWS_TAKEN_AT_ONCE", 700)
    FRAME.to_csv("data.csv", index=False)
    for part, rows in enumerate([FRAME[:1500], FRAME[1500:]]):
        rows.astype({"city": "category"}).to_parquet(f"part{part}.parquet")


@pytest.mark.parametrize(
    "arguments",
    [
        "data.csv -t ratio --drop note --set learning_rate=0.3",
        "data.csv -t left --set n_estimators=5 --weights weight --categorical visits",
        "data.csv -t spend --skip-unlabelled --set n_estimators=5 --set loss=gamma",
        "part*.parquet -t visits --exposure ratio --time joined --set n_estimators=5",
        "part*.parquet -t left --drop note --calibrate sigmoid --set n_estimators=5",
    ],
)
def test_a_spilled_table_gives_the_same_model(arguments, monkeypatch):
    held = sapwood(f"fit {arguments} -o held --json")
    monkeypatch.setattr(spilling, "MAX_HELD_BYTES", 20_000)
    spills = []
    monkeypatch.setattr(spilling.Spool, "release", lambda spool: spills.append(spool.has_spilled))
    spilled = sapwood(f"fit {arguments} -o spilled --json")
    assert any(spills)
    assert json.loads(spilled.out) == json.loads(held.out)
    assert spilled.err.replace("spilled", "held") == held.err
    assert_array_equal(*(sw.load(name).predict(FRAME) for name in ("held", "spilled")))


def test_one_columns_dates_still_settle_the_order_of_anothers(monkeypatch):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) % 40, "D")
    early = days[days.day <= 12].repeat(3)[:200]
    dates = {"first": early.strftime("%d/%m/%Y"), "second": days.strftime("%d/%m/%Y")}
    pd.DataFrame(dates | {"y": early.day * 1.5}).to_csv("dates.csv", index=False)
    monkeypatch.setattr(spilling, "MAX_HELD_BYTES", 0)
    sapwood("fit dates.csv -t y --set n_estimators=5")
    assert list(sw.load("dates.sapwood").schema_["kind"]) == ["date", "date"]


def test_a_folder_that_cannot_take_the_table_is_named(monkeypatch):
    monkeypatch.setattr(spilling, "MAX_HELD_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", "no such folder")
    assert "TMPDIR" in error_of("fit data.csv -t left")
