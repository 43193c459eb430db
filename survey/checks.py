"""Takes one job through every estimator, as a user who reads the messages would."""

import contextlib
import inspect
import re
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sapwood as sw
from sapwood._base.estimator import Classifier, Regressor
from tables import Job

#: What a user would set, on reading a message that holds this text.
_CURES = {"impute": {"missing": "impute"}, "shrinkage": {"shrinkage": 0.1}}
_MAX_ATTEMPTS = 30
_CAUSE = re.compile(r"\w=|\by\b|\d (rows|terms)\b")


def estimators(classifies: bool) -> list[type]:
    base = Classifier if classifies else Regressor
    public = (getattr(sw, name) for name in sw.__all__)
    return [one for one in public if inspect.isclass(one) and issubclass(one, base)]


@dataclass
class Log:
    """What one job came to."""

    job: Job
    flags: list[str] = field(default_factory=list)
    #: Errors that name their cause.
    refusals: list[str] = field(default_factory=list)
    n_steps: int = 0

    def flag(self, kind: str, step: str, detail: str) -> None:
        self.flags.append(f"{kind}: {step} for {self.job.target!r}: {detail}")

    @contextlib.contextmanager
    def step(self, name: str) -> Iterator[None]:
        self.n_steps += 1
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                yield
            # A Rust panic is no Exception.
            except BaseException as error:
                if isinstance(error, KeyboardInterrupt):
                    raise
                self._judge(name, error)
        for warning in caught:
            is_numerical = warning.category is RuntimeWarning
            if is_numerical or "constrained_layout" in str(warning.message):
                self.flag("warning", name, f"{warning.message} ({_place(warning.filename)})")

    def _judge(self, step: str, error: BaseException) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = Path(frame.filename).is_relative_to(Path(sw.__file__).parent)
        # NumPy's compiled functions raise in our frames, so look for the statement.
        is_meant = "raise" in frame.line or "_core." in frame.line or "function(" in frame.line
        if not (isinstance(error, ValueError | TypeError) and is_ours and is_meant):
            self.flag("crash", step, f"{error!r} ({_place(frame.filename)}:{frame.lineno})")
        elif self._names_a_cause(str(error)):
            self.refusals.append(f"{step}: {error}")
        else:
            self.flag("no cause", step, str(error))

    def _names_a_cause(self, message: str) -> bool:
        """Whether it holds a column, a class, a parameter, or the size that is at fault."""
        names = [*self.job.X, *(self.job.y.unique().tolist() if self.job.classifies else ())]
        return bool(_CAUSE.search(message)) or any(_quotes(message, name) for name in names)


def _place(filename: str) -> str:
    return "/".join(Path(filename).parts[-2:])


def _quotes(message: str, name: Any) -> bool:
    return repr(name) in message or f"'{name}'" in message


def fit(kind: type, job: Job) -> Any:
    """At the defaults, but for the cures that its errors name."""
    inner = [sw.NaiveBayes()] if kind is sw.CalibratedClassifier else []
    model = kind(*inner, n_jobs=1)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    X = job.X
    for _ in range(_MAX_ATTEMPTS):
        try:
            model.fit(X, job.y).predict(job.X_test)
            return model
        except ValueError as error:
            message = str(error)
            params = model.get_params()
            cures = {
                name: value
                for word, cure in _CURES.items()
                for name, value in cure.items()
                if word in message and params.get(name, value) != value
            }
            blamed = [column for column in X if _quotes(message, column)]
            if cures:
                model.set_params(**cures)
            elif 0 < len(blamed) < X.shape[1]:
                X = X.drop(columns=blamed)
            else:
                raise
    return model.fit(X, job.y)


def check_score(log: Log, model: Any) -> None:
    job = log.job
    predicted = model.predict(job.X_test)
    truth = job.y_test.to_numpy()
    if job.classifies:
        losses = 1.0 * (predicted != truth)
        constant = 1.0 * (job.y.mode().iloc[0] != truth)
        is_far = losses.mean() > constant.mean() + 0.1
    else:
        losses = (predicted - truth) ** 2
        constant = (job.y.mean() - truth) ** 2
        is_far = losses.mean() > 1.25 * constant.mean()
    excess = losses - constant
    is_sure = excess.mean() > 2 * excess.std() / np.sqrt(len(excess))
    # One wild prediction is never significant, and is a fault all the same.
    is_wild = not job.classifies and not losses.mean() < 4 * constant.mean()
    if (is_far and is_sure) or is_wild:
        measure = "error rate" if job.classifies else "MSE"
        detail = f"{measure} {losses.mean():.3g} against {constant.mean():.3g}"
        sizes = f"{len(job.X)} x {model.n_features_in_}"
        log.flag("below a constant", type(model).__name__, f"{detail}, trained on {sizes}")


def check_file(log: Log, model: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        loaded = sw.load(path)
    method = "predict_proba" if log.job.classifies else "predict"
    outputs = getattr(model, method)(log.job.X_test)
    if not np.isfinite(outputs).all():
        log.flag("crash", type(model).__name__, "some predictions are not finite")
    elif not np.array_equal(getattr(loaded, method)(log.job.X_test), outputs):
        log.flag("crash", type(model).__name__, "the loaded model predicts otherwise")
    elif str(loaded.summary()) != str(model.summary()):
        log.flag("crash", type(model).__name__, "the loaded model has another summary")


def check_models(log: Log) -> list[Any]:
    """The models that could be fitted."""
    models = []
    for kind in estimators(log.job.classifies):
        with log.step(kind.__name__):
            model = fit(kind, log.job)
            models.append(model)
            model.summary()._repr_html_()
            check_score(log, model)
            check_file(log, model)
    return models
