from ._estimator import Estimator
class TreeBased(Estimator):
    def _uses_missing(self) -> bool:
        return True
