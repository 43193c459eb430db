"""How a model's file remembers its `cv`."""

from dataclasses import dataclass
from typing import Any, NoReturn

from .. import _parameters as p
from .splitters import BootstrapSplit, KFold, LeaveOneOut, TimeSeriesSplit

_OWN = {kind.__name__: kind for kind in (BootstrapSplit, KFold, LeaveOneOut, TimeSeriesSplit)}


@dataclass(frozen=True)
class UnsavedFolds:
    """Stands for a `cv` that a file cannot hold. Other folds in its place could leak or mislead."""

    description: str

    def split(self, *_: Any) -> NoReturn:
        raise ValueError(
            f"cv was {self.description}, which the model's file does not hold: to fit again, set "
            "cv first, as with set_params(cv=...)"
        )


def saved_form(cv: Any) -> Any:
    """What JSON can hold of any `cv`."""
    if cv is None or isinstance(cv, str) or p.is_integer(cv):
        return p.plain(cv)
    if type(cv) in _OWN.values():
        params = {name: p.plain(value) for name, value in cv.get_params().items()}
        if not p.is_integer(params.get("random_state", 0)):
            params["random_state"] = None
        return {"splitter": type(cv).__name__, "params": params}
    if isinstance(cv, UnsavedFolds):
        return {"unsaved": cv.description}
    return {"unsaved": f"a {type(cv).__name__}" if hasattr(cv, "split") else "a list of row pairs"}


def from_saved_form(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "unsaved" in saved:
        return UnsavedFolds(str(saved["unsaved"]))
    return _OWN[saved["splitter"]](**saved["params"])
