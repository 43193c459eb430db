"""A seeded fit of each kind gives what it gave, so that no change of results goes unnoticed.

After a deliberate one, note it in the changelog and run, in `tests`,
`python -m models.test_pinned`.
"""

import json

from every_kind import fit_every_kind
from numpy.testing import assert_allclose
from support import HERE, outputs

PINNED = HERE / "fixtures" / "pinned.json"


def first_outputs():
    return {name: outputs(model, X[:6]).tolist() for name, (model, X) in fit_every_kind().items()}


def test_seeded_fits_give_the_pinned_outputs():
    found, pinned = first_outputs(), json.loads(PINNED.read_text())
    assert found.keys() == pinned.keys()
    for name, expected in pinned.items():
        # Iterative fits stop within about 1e-8, where their rounding leaves them.
        assert_allclose(found[name], expected, rtol=1e-6, atol=1e-9, err_msg=name)


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in first_outputs().items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
