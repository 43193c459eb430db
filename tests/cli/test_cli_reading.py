"""Every record is read, as it was written, and `predict` reads it as `fit` did."""

import csv
import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from command_line import customers, error_of, sapwood
from numpy.testing import assert_allclose, assert_array_equal
from sapwood._cli.reading import File, ReadSettings, Wanted, csv_file, read_table, text_stream

TREE = "-m tree --set cp=0 --set min_samples_split=2 --no-validate -o m"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(text, name="data.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def fitted(arguments):
    return json.loads(sapwood(f"fit {arguments} {TREE} --json").out)


def predicted(arguments="data.csv"):
    return sapwood(f"predict m {arguments}").table()["prediction"].tolist()


def random_file(rng):
    """Its text, its records, the lines of its empty rows, and that of its first ragged one."""
    names, separator = list("yabc")[: rng.randint(2, 4)], rng.choice(",;\t|")
    end = rng.choice(["\n", "\r\n"])
    text = io.StringIO(rng.choice(["", f"Title{end}{end}"]), newline="")
    text.seek(0, io.SEEK_END)
    writer = csv.writer(text, delimiter=separator, lineterminator=end)
    writer.writerow(names)
    records, empty, ragged = [], [], []
    for _ in range(rng.randint(0, 60)):
        line, draw = text.getvalue().count("\n") + 1, rng.random()
        if draw < 0.05:
            text.write(rng.choice(["", "  ", separator * (len(names) - 1), separator * 7]) + end)
            empty.append(line)
        elif draw < 0.06:
            writer.writerow([1] * (len(names) + 1))
            ragged.append(line)
        else:
            records.append([rng.choice(["1", "é", "'t", "x\nz", '5"', "p,q"]) for _ in names])
            writer.writerow(cell.replace("\n", end) for cell in records[-1])
    return text.getvalue(), records, empty, ragged


def test_random_files_give_their_records_and_line_numbers(monkeypatch, capsys):
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 200)
    monkeypatch.setattr(text_stream, "_CHUNK_BYTES", 37)
    rng = random.Random(0)
    for _ in range(200):
        text, records, empty, ragged = random_file(rng)
        save(text)
        arguments = [File("data.csv")], ReadSettings(), Wanted(["y"])
        if ragged:
            with pytest.raises(ValueError, match=f"line {ragged[0]} has"):
                read_table(*arguments)
            continue
        assert [list(row.values()) for row in read_table(*arguments)[0].to_pylist()] == records
        named = capsys.readouterr().err.partition("(line")[2]
        assert list(map(int, re.findall(r"\d+", named))) == empty[:8]


def test_apostrophes_are_no_quotes():
    towns = ["Oslo", "Lima"] * 500
    towns[10], towns[900] = "'t Zand", "Forli'"
    pd.DataFrame({"town": towns, "y": np.arange(1000) % 2 + 0.5}).to_csv("data.csv", index=False)
    assert fitted("data.csv -t y")["rows"] == len(predicted()) == 1000


def test_only_folders_in_a_pattern_are_partitions():
    frame = pd.DataFrame({"x": [1.0, 2.0], "y": [0.5, 1.5]})
    for year in (2023, 2024):
        Path(f"seed=3/x=5/year={year}").mkdir(parents=True)
        frame.assign(y=frame["y"] + year).to_parquet(f"seed=3/x=5/year={year}/p.parquet")
    for files, columns in [
        ("seed=3/x=5/year=2023/p.parquet", ["x"]),
        ("'seed=3/x=5/year=2023/*.parquet'", ["x"]),
        ("'seed=3/*/*/*.parquet'", ["x", "year"]),
    ]:
        assert [one["name"] for one in fitted(f"{files} -t y")["columns"]] == columns
        assert predicted(files) == [2023.5, 2024.5, 2024.5, 2025.5][: 2 * len(columns)]


def test_names_that_differ_in_case_are_different_columns():
    save("Y,t,T,y\n7,1,4,0.5\n7,1,3,1.5\n7,2,4,2.5\n")
    assert [one["name"] for one in fitted("data.csv -t y")["columns"]] == ["Y", "t", "T"]
    save("T,Y,t\n3,7,1\n4,7,2\n", "new.csv")
    assert predicted("new.csv") == [1.5, 2.5]
    save("T,Y\n3,7\n", "new.csv")
    assert "no column 't'" in error_of("predict m new.csv")


def test_a_model_remembers_its_notation_and_an_option_overrides_it():
    save("x;y\n2,5;0,5\n2.500;1,5\n-999;2,5\n")
    fitted("data.csv -t y --decimal , --thousands . --missing -999")
    save("x\n2.500\n-999,0\n", "new.csv")
    assert predicted("new.csv") == [1.5, 2.5]
    assert "--decimal , --thousands . --missing -999" in sapwood("predict m new.csv").err
    save("x\n2.500\n-999.0\n", "new.csv")
    assert predicted("new.csv --decimal .") == [0.5, 2.5]
    assert json.loads(sapwood("score m data.csv --json").out)["scores"]["rmse"] == 0


@pytest.mark.parametrize(
    "cells",
    [
        ("2020-01-01 10:00:00 UTC", "2020-01-01 11:00:00 UTC"),
        ("2020-01-01 9:00:00", "2020-01-01 10:00:00"),
        ("2020-1-1", "2020-1-2"),
        ("2020-01-01T10:00:00+0200", "2020-01-01T10:00:00+0100"),
        ("00", "23"),
        ("+3", "01.5"),
        ("0x1A", "0x1B"),
        ('5" nail', '6" nail'),
    ],
    ids=str,
)
def test_what_fit_reads_predict_reads_alike(cells):
    save("NA\ty\n" + f"{cells[0]}\t0.5\n{cells[1]}\t1.5\n" * 2, "data.tsv")
    fitted("data.tsv -t y")
    assert predicted("data.tsv") == [0.5, 1.5] * 2


def test_dates_have_one_spelling_and_keep_their_times():
    save("a,b,y\n01/02/2024,01/02/2024 10:00,0.5\n01/02/2024,01/02/2024 11:00,1.5\n")
    fitted("data.csv -t y --date-format %m/%d/%Y")
    rows = pd.DataFrame({"a": "2024-01-02", "b": ["2024-01-02T10:20", "2024-01-02T10:40"]})
    assert sw.load("m").predict(rows).tolist() == [0.5, 1.5]


def test_two_digit_years_and_padded_codes_name_their_options():
    save("born,y\n25/03/40,0.5\n25/03/99,1.5\n")
    assert "--first-year" in error_of(f"fit data.csv -t y {TREE}")
    fitted("data.csv -t y --first-year 1930 --date-format %d/%m/%y")
    assert sw.load("m").predict({"born": ["1950-01-01", "2040-01-01"]}).tolist() == [0.5, 1.5]
    save("zip,y\n01234,0.5\n02345,1.5\n")
    assert "--numeric" in error_of(f"fit data.csv -t y {TREE}")
    assert fitted("data.csv -t y --numeric zip")["columns"][0]["kind"] == "number"


def test_booleans_may_come_as_numbers():
    save("flag,y\nTRUE,0.5\nFALSE,1.5\nTRUE,0.5\n")
    fitted("data.csv -t y")
    save("flag\n1\n0\n", "new.csv")
    assert predicted("new.csv") == [0.5, 1.5]


def test_text_stays_as_it_was_spelled():
    save("code,y\n2.50,1.1\n3,1.10\n", "a.csv")
    save("code,y\n2.50,1.1\nA,1.10\nB,1.10\nC,1.10\n", "b.csv")
    report = fitted("a.csv b.csv -t y --task classification --categorical code")
    assert report["columns"][0]["levels"] == ["2.50", "3", "A", "B", "C"]
    assert report["classes"] == ["1.1", "1.10"]


def test_signs_alone_are_no_formulas():
    save("x,y\n1,+\n2,-\n")
    fitted("data.csv -t y")
    assert sapwood("predict m data.csv").out == "prediction\n+\n-\n"


def test_lines_that_are_passed_over_are_named():
    save("Sales\n\nx,y\n1,0.5\n,\n2,1.5\n")
    note = "data.csv: passed over 2 lines above the table and 1 empty row (line 5)"
    for command in (f"fit data.csv -t y {TREE}", "predict m data.csv", "score m data.csv"):
        assert sapwood(command).err.count(note) == 1


def test_a_record_that_happens_to_be_a_sum_is_no_total():
    save("x,z,y\n1,5,2.5\n2,3,1.5\n3,8,0.5\n4,1,3.5\n10,2,1.5\n")
    assert fitted("data.csv -t y")["rows"] == 5


def test_a_file_with_no_header():
    save("a,1,10\nb,2,10\na,1,10\nc,2,20\n")
    assert fitted("data.csv --no-header -t column0")["rows"] == 4
    assert predicted() == [*"abac"]
    save("2,20\n1,10\n", "new.csv")
    assert predicted("new.csv") == [*"ca"]
    save("column2,column1\n20,2\n", "new.csv")
    assert predicted("new.csv --header") == ["c"]
    save("2\n", "new.csv")
    assert "files of 2 or 3" in error_of("predict m new.csv")


def test_columns_aligned_by_spaces():
    save('  town        x    y\n  "New York"  1  0.5\n  Oslo\t10  1.5  \n')
    assert "whitespace" in error_of(f"fit data.csv -t y {TREE}")
    report = fitted("data.csv -t y --separator whitespace")
    assert report["columns"][0]["levels"] == ["New York", "Oslo"]
    assert predicted() == [0.5, 1.5]


def test_a_workbook_gives_the_text_files_model():
    frame = customers()
    frame.to_csv("data.csv", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        frame.to_excel(book, sheet_name="all", index=False)
        frame.to_excel(book, sheet_name="placed", index=False, startrow=2, startcol=1, na_rep="NA")
        book.sheets["placed"]["A1"] = "Customers"
    expected = fitted("data.csv -t left"), predicted()
    for files in ("book.xlsx", "book.xlsx --sheet placed"):
        report = fitted(f"{files} -t left")
        assert (report | {"reading": {}}, predicted(files)) == expected
    assert "'all', 'placed'" in error_of("predict m book.xlsx --sheet other")


def test_parquet_from_pandas_gives_the_model_that_python_does():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "wait": pd.to_timedelta(rng.integers(0, 99, 60), "h"),
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "grade": pd.Categorical(rng.choice(["low", "high"], 60), ["low", "mid", "high"], True),
            "y": rng.normal(size=60),
        },
        index=rng.permutation(60),
    )
    frame.to_parquet("data.parquet", row_group_size=25)
    model = sw.DecisionTreeRegressor(cp=0, min_samples_split=2).fit(frame.iloc[:, :3], frame["y"])
    fitted("data.parquet -t y")
    assert str(sw.load("m").schema_) == str(model.schema_)
    assert_array_equal(sw.load("m").predict(frame), model.predict(frame))
    model.save("m")
    assert_allclose(predicted("data.parquet"), model.predict(frame))
