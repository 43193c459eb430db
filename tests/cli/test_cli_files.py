"""A file as people save it gives the clean file's result, or a message with the cure."""

import gzip
import io
import lzma
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from command_line import customers, error_of, sapwood

FRAME = customers()
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
FIT = "--target left --drop id --model tree --set cp=0 --set prune_by=impurity -o m.sapwood"
PREDICT = "--keep id --probabilities"


def written(**options):
    return FRAME.to_csv(index=False, lineterminator="\n", **options)


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    spend = FRAME["spend"].map(lambda value: f"{value:,}".translate(marks), na_action="ignore")
    return FRAME.assign(spend=spend).to_csv(index=False, sep=";")


def results(files, options=""):
    """What a model fitted on the files predicts for them, with the options and from its memory."""
    sapwood(f"fit {files} {FIT} {options}")
    own = sapwood(f"predict m.sapwood {files} {PREDICT} {options}").out
    assert own == sapwood(f"predict m.sapwood {files} {PREDICT}").out
    if not options:
        assert own.lower() == sapwood(f"predict m.sapwood clean.csv {PREDICT}").out.lower()
    return own.lower()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("clean"))
        Path("clean.csv").write_bytes(CLEAN.encode())
        return results("clean.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clean.csv").write_bytes(CLEAN.encode())


def save(content, name="data.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


HEADER, BODY = CLEAN.split("\n", 1)
ORDINARY = {
    "semicolons": written(sep=";"),
    "utf-16 with tabs": written(sep="\t").encode("utf-16"),
    "byte order mark and mixed line ends": "\ufeff" + CLEAN.replace("\n", "\r\n", 40),
    "title": "Customers in 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,,\n,,,,,\n" + CLEAN,
    "empty rows": f"{HEADER}\n\n,,,,,\n  \n{BODY},,,,,\n\n  ",
    "header in capitals": f"{HEADER.upper()}\n{BODY}",
    "month first": written(date_format="%m/%d/%Y"),
    "day first": written(date_format="%d.%m.%Y"),
    "as R writes it": written(na_rep="NA", quoting=2),
    "bars and carriage returns": written(sep="|").replace("\n", "\r"),
    "a title that names the target": "Who, left\n" + CLEAN,
    "thirty notes": "".join(f"Note {n}\n" for n in range(30)) + CLEAN,
    "months by name": written(date_format="%d %b %Y"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_form_gives_the_clean_result(name, expected):
    save(ORDINARY[name])
    assert results("data.csv") == expected


UNCLEAR = {
    "--decimal ,": written(sep=";", decimal=","),
    "--thousands ,": grouped(",", "."),
    "--thousands . --decimal ,": grouped(".", ","),
    "--thousands ' ' --decimal ,": grouped("\N{NO-BREAK SPACE}", ","),
    "--encoding windows-1252": CLEAN.encode("cp1252"),
    "--missing ?": written(na_rep="?"),
    '--quote "\'"': written(quotechar="'"),
    "--separator ::": written(sep="|").replace("|", "::"),
}


@pytest.mark.parametrize("option", UNCLEAR)
def test_an_unclear_form_names_the_option_that_settles_it(option, expected):
    save(UNCLEAR[option])
    sapwood(f"fit clean.csv {FIT}")
    for command in (f"fit data.csv {FIT}", "predict m.sapwood data.csv"):
        assert option.split()[0] in error_of(command)
    assert sapwood(f"predict m.sapwood data.csv {PREDICT} {option}").out.lower() == expected
    assert results("data.csv", option) == expected


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d-%m-%y", "%m/%d/%y", "%m/%d/%Y %H:%M"])
def test_dates_that_read_two_ways_are_refused(spelling):
    sapwood(f"fit clean.csv {FIT}")
    early = FRAME[FRAME["joined"].dt.day <= 12]
    save(early.to_csv(index=False, date_format=spelling))
    save(early.to_csv(index=False), "iso.csv")
    for command in (f"fit data.csv {FIT}", "predict m.sapwood data.csv"):
        assert re.search("'joined'.*--date-format", error_of(command))
    settled = sapwood(f"predict m.sapwood data.csv -p --date-format '{spelling}'")
    assert settled.out == sapwood("predict m.sapwood iso.csv -p").out


def test_patterns_mix_formats_and_compressions(expected):
    save(gzip.compress(FRAME[:40].to_csv(index=False).encode()), "part[1].csv.gz")
    FRAME[40:80].iloc[:, ::-1].to_parquet("part[2].parquet", index=False)
    save(lzma.compress(FRAME[80:].to_csv(index=False, sep="\t").encode()), "part[3].tsv.xz")
    assert results("'part*'") == expected
    save(FRAME.drop(columns="visits").to_csv(index=False), "part[4].csv")
    assert "part[4].csv has no column 'visits'" in error_of(f"fit 'part*' {FIT}")


def test_standard_input(monkeypatch, expected):
    sapwood(f"fit clean.csv {FIT}")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert sapwood(f"predict m.sapwood - {PREDICT}").out.lower() == expected


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("\n", "data.csv", "is empty"),
        (HEADER, "data.csv", "no records"),
        (CLEAN + "1,2,3,4,5,6,7\n", "data.csv", "data.csv.*line 122 has 7 cells"),
        (f"Title\n{HEADER}\n1,2\n{BODY}", "data.csv", "data.csv.*line 3 has 2 cells"),
        (gzip.compress(CLEAN.encode())[:-20], "data.csv.gz", "decompressed"),
        (CLEAN, "data.parquet", "data.parquet"),
        (CLEAN, "data.xlsx", "as a workbook"),
        ("x,left,left\n1,2,2\n", "data.csv", "more than one column named 'left'"),
        (CLEAN + CLEAN, "data.csv", "second header in line 122"),
        ("id,spend\n" + "1,2\n" * 8 + CLEAN, "data.csv", "another table from line 1.*--skip 9"),
        ("id,left\n" + "1,no\n" * 8 + CLEAN, "data.csv", "line 10 has 6 cells"),
        (CLEAN + '1,,,,,"no\n2,,,,,no\n', "data.csv", "line 122 is never closed"),
        (CLEAN + '1,,"a,,,no\n2,,b,,,no\n3,,c",,,no\n', "data.csv", "line 122 takes in 2 lines"),
        (CLEAN + f"Total,,,{FRAME.spend.sum()},{FRAME.visits.sum()},no\n", "data.csv", "totals"),
        (BODY, "data.csv", "--no-header"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_broken_file_is_named(content, name, message):
    save(content, name)
    assert re.search(message, error_of(f"fit {name} {FIT}"))
    assert not Path("m.sapwood").exists()


def test_odd_names_and_values_stay_text():
    names = ['a"b); DROP', "$path", "=1+1"]
    frame = pd.DataFrame({names[0]: [1, 2] * 3, names[1]: ["#x", "NA"] * 3})
    frame[names[2]] = ["=cmd()", "-5", "@a", "+x", "007", "NA"]
    frame["y"] = ["=yes", "None"] * 3
    save(frame.to_csv(index=False))
    sapwood("fit data.csv -t y --drop =1+1 -m tree --set min_samples_split=2 -o m.sapwood")
    assert sapwood("predict m.sapwood data.csv --keep =1+1").out.split() == [
        "'=1+1,prediction",
        *("'=cmd(),'=yes", "-5,None", "'@a,'=yes", "'+x,None", "007,'=yes", "NA,None"),
    ]
    sapwood("predict m.sapwood data.csv --keep =1+1 -o out.parquet")
    assert pd.read_parquet("out.parquet").values.tolist() == frame[["=1+1", "y"]].values.tolist()


@pytest.mark.parametrize("first", ["a", '"a,b"'])
def test_late_rows_may_be_the_first_with_quotes_or_a_fault(first):
    save("x,y\n1,1\n2,2\n")
    sapwood("fit data.csv -t y -m linear -o m.sapwood")
    sample = f"id,x\n{first},1\n" + "a,1\n" * 30_000
    save(sample + '"b",2\n"c, ""d""",3\n')
    assert sapwood("predict m.sapwood data.csv -k id").table()["id"].tolist()[-2:] == [
        "b",
        'c, "d"',
    ]
    save(sample + "b,2,3\n")
    assert "line 30,003" in error_of("predict m.sapwood data.csv -o out.csv")
