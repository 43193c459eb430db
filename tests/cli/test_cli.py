"""The commands give the library's answers, and behave as Unix tools do."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from command_line import attempt, customers, error_of, sapwood
from numpy.testing import assert_allclose, assert_array_equal
from sapwood._cli.models import FAMILIES
from sapwood._cli.reading import csv_file
from support import needs_linux

FRAME = customers()
X = FRAME[["joined", "city", "spend", "visits"]]
FIT = "fit data.csv --target left --drop id --output m.sapwood"
FEW_TREES = "--set n_estimators=10"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)


def test_fit_and_predict_give_the_librarys_answers(monkeypatch):
    fitted = sapwood(f"{FIT} -m forest --seed 7 {FEW_TREES} --no-validate")
    forest = sw.RandomForestClassifier(10, random_state=7).fit(X, FRAME["left"])
    assert fitted.out == forest.summary() + "\n"
    assert fitted.err.startswith("sapwood: classification: 'left' has 2 classes")
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 200)
    printed = sapwood("predict m.sapwood data.csv --keep id --probabilities")
    assert printed.out.startswith("id,prediction,probability_no,probability_yes\n00000,")
    assert_array_equal(printed.table()["prediction"], forest.predict(X))
    assert_array_equal(printed.table().iloc[:, 2:], forest.predict_proba(X))
    for name, read in [
        ("a.parquet", pd.read_parquet),
        ("a.csv.gz", pd.read_csv),
        ("a.tsv", pd.read_table),
    ]:
        assert sapwood(f"predict m.sapwood data.csv -o {name}").out == ""
        assert_array_equal(read(name)["prediction"], forest.predict(X))


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_fits_predicts_and_shows(name):
    family = FAMILIES[name]
    target = "left" if family.classifier else "visits"
    settings = " ".join(f"--set {key}={value}" for key, value in family.for_comparison.items())
    report = sapwood(f"fit data.csv -t {target} --drop id -m {name} {settings} -o m --json").out
    assert json.loads(report) == json.loads(sapwood("show m --json").out)
    assert json.loads(report)["model"] == (family.classifier or family.regressor)
    assert sw.load("m").summary() in sapwood("show m").out
    predicted = sapwood("predict m data.csv").table()["prediction"]
    assert_array_equal(predicted, sw.load("m").predict(FRAME))


@pytest.mark.parametrize(
    ("target", "options", "task"),
    [
        ([0, 1], "", "classification"),
        ([1, 2, 7], "", "classification"),
        ([1, 2, 7], "--task regression", "regression"),
        ([0.5, 1.5], "", "regression"),
        (range(12), "", "regression"),
        (range(12), "--task classification", "classification"),
    ],
)
def test_the_task_is_worked_out_and_said(target, options, task):
    FRAME.assign(left=np.resize(target, len(FRAME))).to_csv("data.csv", index=False)
    outcome = sapwood(f"{FIT} -m tree --json {options}")
    assert outcome.err.startswith(f"sapwood: {task}: ")
    assert json.loads(outcome.out)["task"] == task


@pytest.mark.parametrize("form", ["${:,.2f}", "{:.1f}%", "{:.1f} kg"])
def test_amounts_with_a_symbol_get_advice_that_helps(form):
    FRAME.assign(size=(FRAME.index * 37.5).map(form.format)).to_csv("data.csv", index=False)
    error = error_of(FIT)
    assert "no symbol or unit" in error
    assert "--thousands" not in error


def test_a_target_with_decimal_commas_is_not_taken_for_classes():
    FRAME.assign(left=FRAME["visits"] / 4).drop(columns="spend").to_csv("data.csv", decimal=",")
    assert "--decimal" in error_of(FIT)


def test_weights_categories_intervals_and_unlabelled_rows():
    command = "fit data.csv -t spend -m linear --drop id --drop city --weights visits -o m"
    assert "first in row 4: leave them out with --skip-unlabelled" in error_of(command)
    with_city = command.replace("--drop city", "--skip-unlabelled")
    assert "in row 6: pass --set missing=impute" in error_of(with_city)
    sapwood(f"{command} --skip-unlabelled")
    rows = FRAME.dropna(subset="spend")
    model = sw.LinearRegression().fit(rows[["joined", "left"]], rows["spend"], rows["visits"])
    limits = sapwood("predict m data.csv --interval 0.9").table()[["lower", "upper"]]
    assert_allclose(limits, model.predict_interval(FRAME, 0.9))
    sapwood(f"{FIT} -m tree --categorical visits")
    assert sw.load("m.sapwood").schema_["kind"][-1] == "category"


def test_a_formula_chooses_its_model_and_reads_only_its_columns():
    rows = FRAME.dropna()
    rows.to_csv("data.csv", index=False)
    formula = "log(spend) ~ city * visits"
    expected = sw.LinearRegression(formula=formula).fit(rows).predict(rows)
    for target in ("", "--target spend"):
        sapwood(f"fit data.csv --formula '{formula}' {target} -o m")
        rows[["city", "visits"]].to_csv("new.csv", index=False)
        assert_allclose(sapwood("predict m new.csv").table()["prediction"], expected)
    for options in ("--formula 'left ~ log(spend)'", "--formula '~ log(spend)' -t left"):
        report = json.loads(sapwood(f"fit data.csv {options} -o m --json").out)
        assert (report["model"], report["classes"]) == ("LogisticRegression", ["no", "yes"])
    report = json.loads(sapwood("fit data.csv --formula 'I(visits > 12) ~ city' -o m --json").out)
    assert report["classes"] == [False, True]


def test_successes_and_failures_make_a_binomial_model():
    Path("data.csv").write_text("dose,dead,alive\n1,2,18\n2,9,21\n3,6,4\n4,35,5\n")
    formula = "cbind(dead, alive) ~ dose"
    sapwood(f"fit data.csv --formula '{formula}' -o m")
    rows = pd.read_csv("data.csv")
    expected = sw.GeneralizedLinearRegression(family="binomial", formula=formula).fit(rows)
    assert_allclose(sw.load("m").predict(rows), expected.predict(rows))
    scores = json.loads(sapwood("score m data.csv --json").out)["scores"]
    assert scores["r2"] == pytest.approx(expected.score(rows))


def test_costs_calibrate_and_set_the_threshold():
    outcome = sapwood(f"{FIT} -m naive-bayes --false-negative-cost 9 --json")
    assert "predicting 'yes' at a probability of 0.1 or more" in outcome.err
    assert json.loads(outcome.out)["threshold"] == 0.1
    expected = sw.calibrate(sw.NaiveBayes(), X, FRAME["left"], random_state=0).predict_proba(X)
    printed = sapwood("predict m.sapwood data.csv -p").table()
    assert_allclose(printed["probability_yes"], expected[:, 1])
    assert_array_equal(printed["prediction"] == "yes", expected[:, 1] >= 0.1)
    sapwood(f"{FIT} -m naive-bayes --threshold 0.9 --positive NO")
    model = sw.load("m.sapwood")
    assert_array_equal(model.predict(X) == "no", model.predict_proba(X)[:, 0] >= 0.9)


def test_compare_ranks_every_suitable_family_and_saves_the_best():
    ranking = json.loads(sapwood("compare data.csv -t left --drop id --folds 2 -o m --json").out)
    suitable = {name for name, family in FAMILIES.items() if family.classifier}
    assert {row["model"] for row in ranking} == suitable
    scores = [row["brier"] for row in ranking]
    assert scores == sorted(scores)
    assert type(sw.load("m")).__name__ == FAMILIES[ranking[0]["model"]].classifier


def test_compare_keeps_groups_together():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"person": range(40), "x": rng.random(40), "y": rng.normal(size=40)})
    pd.concat([people] * 8).to_csv("data.csv", index=False)
    command = "compare data.csv -t y -m knn --metric r2 --json"
    assert json.loads(sapwood(f"{command} --drop person").out)[0]["r2"] > 0.9
    assert json.loads(sapwood(f"{command} --groups person").out)[0]["r2"] < 0.1


def test_unseen_levels_get_one_warning_for_all_batches(monkeypatch):
    sapwood(f"{FIT} -m tree")
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 200)
    FRAME.assign(city="Lima").to_csv("new.csv", index=False)
    (warning,) = sapwood("predict m.sapwood new.csv -p").err.splitlines()
    assert warning.endswith("'city' in 120 rows ('Lima')")


def test_a_failure_leaves_every_file_as_it_was(monkeypatch):
    sapwood(f"{FIT} -m tree")
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 200)
    FRAME.assign(spend=np.where(FRAME.index == 109, np.inf, 1)).to_csv("bad.csv", index=False)
    Path("out.csv").write_bytes(b"earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for output in ("out.csv", "new.parquet"):
        assert "infinite value in row 110" in error_of(f"predict m.sapwood bad.csv -o {output}")
    assert "--set missing=impute" in error_of(f"{FIT} -m knn")
    assert "overwrite" in error_of("predict m.sapwood data.csv -o data.csv")
    assert "overwrite" in error_of("fit data.csv -t left -o data.csv")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("fit data.csv -o m", 2, "--target"),
        ("fits", 2, "fits"),
        (f"{FIT} --set depth", 2, "NAME=VALUE"),
        (f"{FIT} --encoding klingon", 2, "encoding"),
        (f"{FIT} --set depth=3", 1, "no parameter 'depth'"),
        (f"{FIT} --model linear", 1, "text such as 'no'"),
        (f"{FIT} --drop cty", 1, "no column 'cty'; it has 'id'"),
        ("predict m data.csv -o out.json", 1, "cannot write .json"),
        (f"{FIT} --sheet A", 2, "workbook"),
        (f"{FIT} --time joined --groups city", 2, "not both"),
        ("fit data.csv -t visits -m tree --exposure spend", 1, "takes no --exposure"),
        ("fit data.csv -t left -o absent/m", 1, "folder"),
        ("fit absent.csv -t left -o m", 1, "absent.csv: No such file"),
        ("show data.csv", 1, "data.csv: "),
    ],
)
def test_an_error_is_one_line(command, code, message):
    assert message in error_of(command, code)


def test_help_and_version():
    assert sapwood("--version").out == f"sapwood {sw.__version__}\n"
    for command in ("", "fit", "predict", "compare", "show", "score", "export"):
        assert "Example" in sapwood(f"{command} --help").out
    assert "100%" in attempt(f"{FIT} {FEW_TREES} --progress").err


def start(*arguments):
    os.mkdir("temporary")
    return subprocess.Popen(
        [sys.executable, "-m", "sapwood", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": "temporary"},
    )


@needs_linux
@pytest.mark.parametrize("code", [130, 141])
def test_ctrl_c_and_a_closed_pipe_end_it_quietly(code):
    sapwood(f"{FIT} -m tree")
    # More results than a pipe holds, so that the command is still at work after the first line.
    pd.concat([FRAME] * 200).to_csv("long.csv", index=False)
    with start("predict", "m.sapwood", "long.csv", "-p") as process:
        assert process.stdout.readline().startswith(b"prediction")
        if code == 130:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", code)
    assert os.listdir("temporary") == []


@needs_linux
def test_a_signal_ends_the_wait_for_standard_input():
    sapwood(f"{FIT} -m tree")
    command = [sys.executable, "-m", "sapwood", "predict", "m.sapwood", "-", "-o", "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # More than the header is looked for in, so that Arrow has begun to read.
        process.stdin.write(pd.concat([FRAME] * 700).to_csv(index=False).encode())
        process.stdin.flush()
        process.terminate()
        assert process.wait(60) == 143
    assert sorted(os.listdir()) == ["data.csv", "m.sapwood"]
