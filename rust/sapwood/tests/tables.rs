//! A Rust program fits and predicts from tables and record batches, with no coding by hand.

use sapwood::input::{Declared, Series, Table};
use sapwood::tree::TreeParams;
use sapwood::{
    Cell, ColumnKind, Error, Fault, Fit, Holds, Model, Notation, Predict, Prediction, RecordReader,
    Schema, TextUse, Value,
};

fn full_tree() -> TreeParams {
    TreeParams::regressor().min_samples_split(2).cp(0.0)
}

#[cfg(feature = "arrow")]
#[test]
fn batches_are_read_by_name() -> Result<(), Box<dyn std::error::Error>> {
    use std::sync::Arc;

    use sapwood::arrow_array::types::Int8Type;
    use sapwood::arrow_array::*;

    let sizes: DictionaryArray<Int8Type> = ["S", "L", "S", "L"].into_iter().collect();
    let batch = RecordBatch::try_from_iter([
        (
            "colour",
            Arc::new(StringArray::from(vec![Some("red"), Some("red"), None, None])) as ArrayRef,
        ),
        ("size", Arc::new(sizes)),
        ("day", Arc::new(Date32Array::from(vec![18_000; 4]))),
        ("__index_level_0__", Arc::new(Int64Array::from(vec![3, 2, 1, 0]))),
        ("price", Arc::new(Int32Array::from(vec![1, 2, 3, 4]))),
    ])?;
    let halves = [batch.slice(0, 1), batch.slice(1, 3)];
    let mut table = Table::from_arrow(&halves)?;
    let price = table.remove("price")?;
    let tree = full_tree().fit(&table.learn(TextUse::Levels)?.regression(&price)?)?;
    let kinds: Vec<_> = tree.schema().columns.iter().map(|column| column.kind).collect();
    assert_eq!(kinds, [ColumnKind::Category, ColumnKind::Category, ColumnKind::Date]);
    assert_eq!(tree.schema().columns[1].levels, ["S".into(), "L".into()]);

    let reordered = batch.project(&[2, 4, 1, 0])?;
    let x = Table::from_arrow([&reordered])?.encode(tree.schema())?;
    assert_eq!(tree.predict(&x)?.to_vec(), [1.0, 2.0, 3.0, 4.0]);
    let lacking = batch.project(&[0, 1])?;
    let error = Table::from_arrow([&lacking])?.encode(tree.schema()).unwrap_err();
    assert_eq!(error.to_string(), "the table has no column 'day'");
    Ok(())
}

#[test]
fn a_saved_model_reads_records_by_the_notation_of_its_file() -> sapwood::Result<()> {
    let mut notation = Notation::default();
    (notation.decimal, notation.thousands) = (Some(','), Some('.'));
    notation.missing = Some(vec!["-999".to_owned()]);
    let mut table = Table::new(vec![
        Series::from_cells("amount", ["2,5", "2.500", "-999"]),
        Series::from_cells("day", ["25.03.2024"; 3]),
        Series::from_cells("y", ["1,5", "2", "3"]),
    ])?
    .untyped(notation);
    let y = table.remove("y")?;
    let tree = full_tree().fit(&table.learn(TextUse::Levels)?.regression(&y)?)?;
    let (model, _) = Model::from_bytes(&Model::from(tree).to_bytes("")?)?;
    let reader = RecordReader::new(model.schema());
    for (amount, expected) in [("2,5", 1.5), ("2.500", 2.0), ("-999,0", 3.0)] {
        let row = reader.read([("amount", amount), ("day", "01.04.2024")])?;
        assert_eq!((row[1], model.predict_row(&row)?), (19_814.0, Prediction::Value(expected)));
    }
    assert!(reader.read([("amount", Cell::from(1)), ("day", Cell::from(20_240_401))]).is_err());
    assert_eq!(reader.read([("amount", Cell::from(1)), ("day", Cell::date(5.0))])?, [1.0, 5.0]);
    Ok(())
}

#[test]
fn text_that_is_no_category_is_refused_unless_declared() -> sapwood::Result<()> {
    let table = Table::new(vec![Series::from_cells("price", ["$1.50", "$2"])])?;
    let Err(Error::FalseCategories(found)) = table.learn(TextUse::Words) else { panic!() };
    assert_eq!((found[0].column.as_str(), found[0].holds), ("price", Holds::Amounts));
    assert!(table.declare("price", Declared::Categorical)?.learn(TextUse::Words).is_ok());
    Ok(())
}

#[test]
fn a_model_that_reads_words_is_given_free_text_and_unseen_levels() -> sapwood::Result<()> {
    let notes: Vec<_> = (0..120).map(|row| (row > 0).then(|| format!("note {row} here"))).collect();
    let table = Table::new(vec![
        Series::from_cells("note", notes),
        Series::from_cells("job", ["clerk", "nurse"].repeat(60)),
    ])?;
    assert!(table.learn(TextUse::ManyLevels).is_err());
    let columns = table.learn(TextUse::Words)?.columns().to_vec();
    assert_eq!((columns[0].kind, columns[0].levels.len()), (ColumnKind::Text, 0));
    let schema = Schema { columns, named: true, classes: Vec::new() };

    let later = Table::new(vec![
        Series::from_cells("job", ["nurse", "head nurse", "NA"]),
        Series::from_cells("note", [None, Some("good"), Some("bad")]),
    ])?;
    let encoded = later.encode(&schema)?;
    let x = encoded.features();
    let texts = |column| (0..3).map(|row| x.text(row, column)).collect::<Vec<_>>();
    assert_eq!(texts(0), [None, Some("good"), Some("bad")]);
    assert_eq!(texts(1), [None, Some("head nurse"), None]);
    assert_eq!(encoded.columns[1].unseen[0].level, Value::from("head nurse"));
    let picked = x.take_rows(&[2, 1, 1])?.take_rows(&[1, 0])?;
    assert_eq!([picked.text(0, 1), picked.text(1, 0)], [Some("head nurse"), Some("bad")]);

    let (reader, record) = (RecordReader::new(&schema), [("note", "fine"), ("job", "cook")]);
    assert_eq!(reader.encode(record)?.features().text(0, 1), Some("cook"));
    assert!(matches!(reader.read(record), Err(Error::Cell(at)) if at.fault == Fault::Words));
    Ok(())
}
