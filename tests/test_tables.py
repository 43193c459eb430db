import numpy as np
import pytest
import sapwood as sw


def test_a_table_prints_aligned_and_converts():
    table = sw.Table({"name": ["a", "<long>"], "value": [1.23456, 123456.7]})
    assert repr(table).splitlines() == ["name     value", "a        1.235", "<long>  123457"]
    assert "<td>&lt;long&gt;</td>" in table._repr_html_()
    assert (
        table.to_pandas().to_dict("list")
        == table.to_polars().to_dict(as_series=False)
        == {"name": ["a", "<long>"], "value": [1.23456, 123456.7]}
    )
    assert repr(sw.Table({"n": np.arange(1000)})).endswith("999\n[1000 rows, 1 columns]")


@pytest.mark.parametrize("frame", [None, "pandas", "polars"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("mnist_27", (800, 2)),
        ("mnist_127", (1601, 2)),
        ("heights", (1050, 1)),
        ("olive", (572, 8)),
        ("polls_2008", (131, 1)),
        ("tissue_gene_expression", (189, 500)),
    ],
)
def test_data_sets(name, shape, frame):
    X, y = getattr(sw.datasets, f"load_{name}")(frame=frame)
    assert X.shape == shape and len(y) == shape[0]
    assert type(X).__module__.startswith(frame or "sapwood")
