from ._forest import RandomForestClassifier, RandomForestRegressor
from ._runtime import build_info
from ._table import Table
