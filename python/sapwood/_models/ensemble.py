"""What forests and boosting share: the columns that they derive."""

from .. import _core
from .._reports.table import Table
from .tree_based import TreeBased


class Deriving(TreeBased):
    @property
    def derived_columns_(self) -> Table:
        """The columns that the model makes from the user's: `name`, `kind` and `sources`.

        The kinds are "calendar" and "words", and in boosting "pair", "count" and "cross".
        `importance` is each one's share of the gain, which `feature_importances_` counts among its
        sources.
        """
        return derived_columns(self._model)


def derived_columns(model: _core.Model) -> Table:
    derived = _core.derived_columns(model)
    names = [column["name"] for column in derived["schema"]["columns"]]
    kinds, sources = [], []
    for ((kind, recipe),) in map(dict.items, derived["recipes"]):
        kinds.append(kind)
        sources.append([names[one] for one in recipe.get("columns") or [recipe["column"]]])
    return Table(
        {
            "name": names[len(names) - len(kinds) :],
            "kind": kinds,
            "sources": sources,
            "importance": derived["importances"],
        }
    )
