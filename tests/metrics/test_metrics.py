import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from sapwood import metrics
from sklearn import metrics as theirs
from support import reference

R = reference("metrics")
CARET = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Pos Pred Value",
    "negative_predictive_value": "Neg Pred Value",
    "f1": "F1",
    "prevalence": "Prevalence",
    "detection_rate": "Detection Rate",
    "detection_prevalence": "Detection Prevalence",
    "balanced_accuracy": "Balanced Accuracy",
}


@pytest.mark.parametrize("case", ["two_classes", "three_classes"])
def test_matches_caret(case):
    expected = R[case]
    counts, labels = np.array(expected["counts_truth_by_prediction"]), np.array(expected["labels"])
    truth, guess = (
        labels[index.ravel().repeat(counts.ravel())] for index in np.indices(counts.shape)
    )
    report, overall = metrics.confusion_matrix(truth, guess), expected["overall"]
    assert report.counts.tolist() == counts.tolist()
    ours = [
        report.accuracy,
        report.kappa,
        *report.accuracy_interval,
        report.no_information_rate,
        report.accuracy_p_value,
        report.mcnemar_p_value,
    ]
    names = [
        "Accuracy",
        "Kappa",
        "AccuracyLower",
        "AccuracyUpper",
        "AccuracyNull",
        "AccuracyPValue",
        "McnemarPValue",
    ]
    assert_allclose(ours, [overall[name] for name in names], rtol=1e-8)
    rows = slice(1, 2) if case == "two_classes" else slice(None)
    for name, caret in CARET.items():
        assert_allclose(report.by_class[name][rows], expected["by_class"][caret], rtol=1e-8)
    assert "truth \\ prediction" in repr(report)


def test_matches_proc():
    (X, y), expected = sw.datasets.load_heights(), R["auc_of_height_for_male"]
    assert metrics.roc_auc(y, X["height"], positive="Male") == pytest.approx(
        expected["auc"], rel=1e-8
    )
    assert_allclose(
        metrics.roc_auc_interval(y, X["height"], positive="Male"), expected["delong_95"], rtol=1e-8
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_scikit_learn(n_classes, seed):
    rng = np.random.default_rng(seed)
    y, guess = rng.integers(0, n_classes, (2, 90))
    chances = rng.integers(1, 5, (90, n_classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    scores, w = (
        chances[:, 1] if n_classes == 2 else chances,
        {"sample_weight": rng.choice([0, 0.4, 2], 90) if seed else None},
    )
    plain = {
        "accuracy": "accuracy_score",
        "balanced_accuracy": "balanced_accuracy_score",
        "kappa": "cohen_kappa_score",
        "matthews": "matthews_corrcoef",
        "mse": "mean_squared_error",
        "rmse": "root_mean_squared_error",
        "mae": "mean_absolute_error",
        "r2": "r2_score",
        "log_loss": "log_loss",
        "brier": "brier_score_loss",
    }
    for name, other in plain.items():
        prediction = scores if name in ("log_loss", "brier") else guess
        assert getattr(metrics, name)(y, prediction, **w) == pytest.approx(
            getattr(theirs, other)(y, prediction, **w)
        )
    for average in [None] if n_classes == 2 else ["macro", "weighted", "micro"]:
        how = {"average": average or "binary"} | w
        assert metrics.sensitivity(y, guess, average=average, **w) == pytest.approx(
            theirs.recall_score(y, guess, **how)
        )
        assert metrics.precision(y, guess, average=average, **w) == pytest.approx(
            theirs.precision_score(y, guess, **how)
        )
        assert metrics.f1(y, guess, average=average, **w) == pytest.approx(
            theirs.f1_score(y, guess, **how)
        )
        assert metrics.f_beta(y, guess, beta=2, average=average, **w) == pytest.approx(
            theirs.fbeta_score(y, guess, beta=2, **how)
        )
        how = {"average": average or "macro"} | w
        assert metrics.roc_auc(y, scores, average=average, **w) == pytest.approx(
            theirs.roc_auc_score(y, scores, multi_class="ovr", **how)
        )
        assert metrics.average_precision(y, scores, average=average, **w) == pytest.approx(
            theirs.average_precision_score(y, scores, **how)
        )


def test_curves_and_thresholds():
    rng = np.random.default_rng(0)
    y, scores = rng.random(60) < 0.4, rng.integers(0, 9, 60)
    table, roc = metrics.threshold_table(y, scores), metrics.roc_curve(y, scores)
    for name in ("sensitivity", "specificity", "precision", "f1"):
        assert_allclose(
            table[name], [getattr(metrics, name)(y, scores >= cut) for cut in table["threshold"]]
        )
    assert_allclose(
        [roc["false_positive_rate"], roc["true_positive_rate"], roc["threshold"]],
        theirs.roc_curve(y, scores, drop_intermediate=False),
    )
    assert_allclose(
        metrics.precision_recall_curve(y, scores)["precision"],
        theirs.precision_recall_curve(y, scores)[0][-2::-1],
    )


def test_the_positive_class():
    truth, guess = np.array([0, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 1])
    for code in (np.array([0, 1]), np.array([-1, 1]), np.array([False, True])):
        assert (
            metrics.sensitivity(code[truth], code[guess]),
            metrics.specificity(code[truth], code[guess]),
        ) == (2 / 3, 1)
    assert metrics.negative_predictive_value(truth, guess) == 2 / 3
    assert metrics.sensitivity(truth + 1, guess + 1, positive=1) == 1
    with pytest.raises(ValueError, match=r"positive=.*average="):
        metrics.sensitivity(truth + 1, guess + 1)
    with pytest.raises(ValueError, match="positive is 3"):
        metrics.f1(truth, guess, positive=3)
    with pytest.raises(ValueError, match="mismatched types"):
        metrics.accuracy(truth, guess.astype(str))


def test_large_counts():
    counts = [90_000, 10_000, 10_000, 90_000]
    truth, guess = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    assert (metrics.kappa(truth, guess), metrics.matthews(truth, guess)) == pytest.approx(
        (0.8, 0.8)
    )


def test_undefined_values_are_nan_with_a_reason():
    ones = [1, 1, 1]
    report = metrics.confusion_matrix(ones, ones, labels=[0, 1])
    assert report.counts.tolist() == [[0, 0], [0, 3]] and np.isnan(
        report.by_class["specificity"][1]
    )
    for name in ("specificity", "kappa", "matthews", "balanced_accuracy", "roc_auc", "r2"):
        with pytest.warns(metrics.UndefinedMetricWarning, match=f"{name} is undefined: .+"):
            assert np.isnan(getattr(metrics, name)(ones, ones, sample_weight=[0.1, 0.2, 0.3]))
