"""A newcomer's first fit, and a monthly job: ids, time, exposure, held-out scores and limits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from command_line import attempt, customers, error_of, sapwood
from numpy.testing import assert_allclose
from sklearn import metrics

FRAME = customers()
NEW = customers(200, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)
    NEW.to_csv("new.csv", index=False)


def report(command):
    return json.loads(sapwood(f"{command} --json").out)


def test_a_target_is_all_that_a_first_fit_needs():
    shuffled = np.random.default_rng(0).permutation(len(FRAME))
    frame = FRAME.drop(columns="id").assign(CustomerId=shuffled + 500, area=shuffled, blank=None)
    frame.to_csv("data.csv")
    outcome = sapwood("fit data.csv --target left")
    assert "left out 'column0' (a row number), 'CustomerId' (an id), 'blank' (empty)" in outcome.err
    model = sw.load("data.sapwood")
    assert isinstance(model, sw.GradientBoostingClassifier)
    assert model.feature_names_in_.tolist() == ["joined", "city", "spend", "visits", "area"]
    sapwood("fit data.csv --target left -m tree --numeric CustomerId")
    assert "CustomerId" in sw.load("data.sapwood").feature_names_in_
    assert "no model of 'visits'" in error_of("fit data.csv --target visits")


def test_a_lone_row_number_is_a_predictor():
    pd.DataFrame({"day": range(1, 31), "y": np.arange(30) * 1.5}).to_csv("data.csv", index=False)
    assert report("fit data.csv -t y -m linear")["coefficients"][1]["estimate"] == pytest.approx(
        1.5
    )


def test_a_loss_for_numbers_makes_a_regression():
    FRAME.assign(visits=FRAME["visits"] % 9).to_csv("data.csv", index=False)
    found = report("fit data.csv -t visits --set loss=poisson --no-validate")
    assert (found["task"], found["held_out"]["metric"]) == ("regression", "poisson_deviance")


def test_a_model_file_knows_its_target_rows_and_held_out_score():
    X, y = FRAME[["city", "spend", "visits"]], FRAME["left"]
    sapwood("fit data.csv -t left --drop joined -m naive-bayes -o m")
    folds = sw.cross_validate(sw.NaiveBayes(), X, y, cv=5, scoring="brier", random_state=0)
    found = report("show m")
    assert (found["target"], found["rows"]) == ("left", 120)
    assert found["held_out"]["score"] == pytest.approx(folds.mean["brier"])
    forest = sw.RandomForestClassifier(20).fit(X, y)
    forest.save("m")
    found = report("show m")
    assert (found["target"], found["rows"]) == ("left", 120)
    assert found["held_out"]["score"] == forest.oob_score_
    assert report("score m new.csv")["rows"] == 200


def drifting():
    """Each day has its own level, so shuffled folds look good and later days cannot be known."""
    rng = np.random.default_rng(0)
    days = rng.permutation(np.arange(60).repeat(10))
    y = rng.normal(size=60)[days] + rng.normal(0, 0.1, 600)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    pd.DataFrame({"day": dates, "x": rng.random(600), "y": y}).to_csv("data.csv", index=False)


def test_a_date_adds_the_score_of_the_latest_rows():
    drifting()
    found = report("fit data.csv -t y -m forest --set n_estimators=20")
    assert found["held_out"]["score"] > 0.5
    assert (found["latest_rows"]["column"], found["latest_rows"]["rows"]) == ("day", 120)
    assert found["latest_rows"]["scores"]["r2"] < 0.1
    assert "The latest 120 rows by 'day'" in sapwood("show data.sapwood").out
    (row,) = report("compare data.csv -t y -m tree --metric r2")
    assert row["r2"] > 0.5 > 0.1 > row["latest_r2"]


@pytest.mark.parametrize("model", ["boosting", "forest --set n_estimators=20", "knn"])
def test_time_orders_every_split(model):
    drifting()
    found = report(f"fit data.csv -t y --time day -m {model}")
    assert found["held_out"]["metric"] == "rmse" and found["held_out"]["score"] > 0.7
    assert found["latest_rows"] is None and "oob_score" not in found


def test_time_orders_comparison_and_calibration():
    drifting()
    assert report("compare data.csv -t y -m tree -m boosting --time day")[0]["r2"] < 0.1
    FRAME.to_csv("data.csv", index=False)
    sapwood("fit data.csv -t left -m naive-bayes --calibrate sigmoid --time joined -o m")
    X = FRAME[["joined", "city", "spend", "visits"]]
    options = {"cv": sw.TimeSeriesSplit(5), "groups": FRAME["joined"]}
    expected = sw.calibrate(sw.NaiveBayes(), X, FRAME["left"], **options)
    assert_allclose(sw.load("m").predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("model", ["boosting", "glm"])
def test_predictions_are_proportional_to_the_exposure(model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"years": rng.uniform(0.1, 2, 400), "x": rng.random(400)})
    frame["claims"] = rng.poisson(frame["years"] * np.exp(frame["x"]))
    frame.to_csv("data.csv", index=False)
    sapwood(f"fit data.csv -t claims --exposure years -m {model} -o m")
    Path("new.csv").write_text("x,years\n0.5,1\n0.5,3\n")
    one, three = sapwood("predict m new.csv").table()["prediction"]
    assert three == pytest.approx(3 * one) and one == pytest.approx(np.exp(0.5), rel=0.2)
    assert next(iter(report("score m data.csv")["scores"])) == "poisson_deviance"
    ranking = report("compare data.csv -t claims --exposure years --folds 2")
    assert {row["model"] for row in ranking if row["poisson_deviance"]} == {"boosting", "glm"}


def test_score_gives_scikit_learns_figures_and_an_exit_code():
    sapwood("fit data.csv -t left -m naive-bayes -o m")
    chances, is_yes = sw.load("m").predict_proba(NEW)[:, 1], NEW["left"] == "yes"
    area = metrics.roc_auc_score(is_yes, chances)
    expected = {
        "brier": metrics.brier_score_loss(is_yes, chances),
        "roc_auc": area,
        "accuracy": metrics.accuracy_score(is_yes, chances > 0.5),
        "log_loss": metrics.log_loss(is_yes, chances),
        "f1": metrics.f1_score(is_yes, chances > 0.5),
    }
    assert report("score m new.csv --min f1=0")["scores"] == pytest.approx(expected)
    missed = attempt(f"score m new.csv --min roc_auc={area + 0.01} --max brier=1 --json")
    assert missed.code == 3 and "roc_auc is" in missed.err
    assert [limit["met"] for limit in json.loads(missed.out)["limits"]] == [False, True]
    NEW[~is_yes].to_csv("new.csv", index=False)
    assert attempt("score m new.csv --min roc_auc=0").code == 3
    NEW.assign(left="maybe").to_csv("new.csv", index=False)
    assert "holds 'maybe'" in error_of("score m new.csv")


def test_score_follows_the_formula_and_the_weights_of_training():
    rows = NEW.dropna()
    rows.to_csv("data.csv", index=False)
    sapwood("fit data.csv --formula 'log(spend) ~ city' --weights visits -o m")
    truth, guess = np.log(rows["spend"]), sw.load("m").predict(rows)
    for option, weights in [("", rows["visits"]), ("--weights ''", None)]:
        expected = metrics.mean_absolute_error(truth, guess, sample_weight=weights)
        assert report(f"score m data.csv {option}")["scores"]["mae"] == pytest.approx(expected)


def test_score_leaves_out_the_rows_that_training_would():
    assert report("fit data.csv -t left -m logistic --set missing=drop -o m")["rows"] == 117
    outcome = sapwood("score m new.csv --json")
    assert "left out 3 rows with missing values" in outcome.err
    accuracy = sw.load("m").score(NEW, NEW["left"])
    assert json.loads(outcome.out)["scores"]["accuracy"] == pytest.approx(accuracy)


def test_importances_behind_a_formula_are_those_of_its_terms():
    found = report("fit data.csv -m forest --formula 'left ~ I(spend / visits)'")
    assert found["importances"] == {"I(spend/visits)": 1}
