"""Files of format 1 give what the release that wrote them gave, before and after saving again."""

import json

import pytest
import sapwood as sw
from fitted_facts import facts, varied_table
from numpy.testing import assert_allclose
from support import HERE

FIXTURES = HERE / "fixtures"
RECORDED = json.loads((FIXTURES / "migration" / "facts.json").read_text())
ROWS = json.loads((FIXTURES / "v1" / "expected.json").read_text())


@pytest.mark.parametrize("saved_again", [False, True], ids=["as released", "saved again"])
@pytest.mark.parametrize("name", RECORDED)
def test_a_format_1_file_reports_what_it_did(name, saved_again, tmp_path):
    model, old = sw.load(FIXTURES / f"{name}.sapwood"), RECORDED[name]
    old_params = old["params"]
    if saved_again:
        model.save(tmp_path / "model")
        model = sw.load(tmp_path / "model")
        if name == "migration/tree_given_folds":
            old_params = old_params | {"cv": "None"}
    folder, _, stem = name.partition("/")
    new = facts(model, ROWS[stem]["X"] if folder == "v1" else varied_table()[:6])

    assert old_params.items() <= new["params"].items()
    assert repr(new["classes"]) == repr(old["classes"])
    assert set(old["summary"]) <= set(new["summary"])
    for path, expected in old["numbers"].items():
        # Sums may be taken in another order, and tail probabilities magnify that rounding.
        assert_allclose(new["numbers"][path], expected, rtol=1e-9, atol=1e-13, err_msg=path)
