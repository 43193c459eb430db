import numpy as np
import pytest
import sapwood as sw
from sapwood._reports.report import Report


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


def test_a_table_is_sliced_and_sorted():
    table = sw.Table({"name": ["b", None, "a", "b"], "value": [1.0, 2.0, np.nan, 3.0]})
    assert table[1:3]["name"].tolist() == [None, "a"]
    assert table[table["value"] > 1]["value"].tolist() == [2, 3]
    assert table[[3, 0]]["value"].tolist() == [3, 1]
    assert table.sort("name")["name"].tolist() == ["a", "b", "b", None]
    assert table.sort("value", descending=True)["name"].tolist() == ["b", None, "b", "a"]
    assert table.sort("name", descending=True)["value"][:2].tolist() == [1, 3]
    assert table.sort("name", "value", descending=True)["value"][:2].tolist() == [3, 1]
    with pytest.raises(TypeError, match="select"):
        table[["name"]]


def test_tables_and_reports_can_show_everything():
    table = sw.Table({f"c{index}": np.arange(100) for index in range(30)})
    report = Report.of("Title", table)
    assert "..." in report and "c29" not in report
    assert report.in_full() == f"Title\n\n{table.to_text(None)}"
    assert len(table.to_text(None).splitlines()) == 101 and "c29" in report.in_full()
    assert report.in_full()._repr_html_().count("<tr>") == 101
    assert len(table.to_text(1).splitlines()) == 4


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
