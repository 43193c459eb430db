//! Values given by column name are read as their columns' kinds, or refused with the cause.

use sapwood::{Cell, Column, ColumnKind, Error, Fault, Place, RecordReader, Schema, UNSEEN, Value};

fn read(column: &Column, value: impl Into<Value>) -> Option<f64> {
    column.encode(&value.into()).ok()
}

fn is_missing(column: &Column, value: impl Into<Value>) -> bool {
    read(column, value).is_some_and(f64::is_nan)
}

#[test]
fn numbers_are_read_from_plain_text_only() {
    let column = Column::number("size");
    for (text, number) in [("36", 36.0), (" -1.5e3 ", -1500.0), (".5", 0.5), ("TRUE", 1.0)] {
        assert_eq!(read(&column, text), Some(number));
    }
    assert!(["", "NA", " n/a", "NaN"].into_iter().all(|text| is_missing(&column, text)));
    assert!(["1,200", "$5", "NAN", "none"].into_iter().all(|text| read(&column, text).is_none()));
}

#[test]
fn dates_are_read_from_iso_text_with_the_zone_that_training_had() {
    let mut column = Column::new("day", ColumnKind::Date);
    let cases = [
        ("2020-01-05", 18266.0),
        ("2020-01-05 06:00", 18266.25),
        ("2020-01-05T18:00:00.000", 18266.75),
        ("2020-01-05T09:00:00+09:00", 18266.0),
        ("1969-12-31T12:00:00Z", -0.5),
    ];
    for (text, days) in cases {
        assert_eq!(read(&column, text), Some(days), "{text}");
    }
    for text in ["05/01/2020", "20-01-05", "2020-02-30", "20200105"] {
        assert_eq!(read(&column, text), None, "{text}");
    }
    for zoned in [false, true] {
        column.zoned = Some(zoned);
        assert_eq!(read(&column, "2020-01-05T00:00Z").is_some(), zoned);
        assert_eq!(read(&column, "2020-01-05T00:00").is_some(), !zoned);
    }
}

#[test]
fn a_level_is_found_in_another_case_spacing_or_unicode_form_if_it_is_the_only_one() {
    let column = Column::category("name", ["Red", "Caf\u{e9} noir", "ab", "AB", "07"]);
    let cases = [
        ("red ", 0.0),
        ("CAFE\u{301}\u{a0} noir", 1.0),
        ("AB", 3.0),
        ("ab ", 2.0),
        ("Ab", UNSEEN),
        ("7", 4.0),
    ];
    for (text, code) in cases {
        assert_eq!(read(&column, text), Some(code), "{text}");
    }
    assert_eq!(read(&column, 7), Some(4.0));
    for text in ["007", "7.0", "8"] {
        assert_eq!(read(&column, text), Some(UNSEEN), "{text}");
    }
    assert_eq!(read(&Column::category("name", ["Red"]), 7), None);
}

#[test]
fn long_integer_levels_stay_apart() {
    let column = Column::category("id", [u64::MAX, u64::MAX - 1, 3]);
    assert_eq!(read(&column, u64::MAX - 1), Some(1.0));
    assert_eq!(read(&column, u64::MAX.to_string()), Some(0.0));
    assert_eq!(read(&column, u64::MAX - 2), Some(UNSEEN));
    assert_eq!(read(&column, 3.0), Some(2.0));
    assert_eq!(read(&column, "three"), None);
}

#[test]
fn a_missing_value_and_its_spelling_stand_for_each_other_where_training_saw_one() {
    let mut column = Column::category("region", ["EU", "NA"]);
    assert!(is_missing(&column, Value::Missing) && is_missing(&column, ""));
    column.complete = true;
    assert_eq!([read(&column, Value::Missing), read(&column, "")], [Some(1.0); 2]);
}

#[test]
fn a_record_has_each_column_once() {
    let columns = vec![Column::number("a"), Column::category("b", ["x", "y"])];
    let schema = Schema { columns, named: true, classes: Vec::new() };
    let reader = RecordReader::new(&schema);
    let fault = |record: &[(&str, &str)]| match reader.read(record.iter().copied()) {
        Err(Error::Cell(cell)) => (cell.place, cell.fault),
        other => panic!("{other:?}"),
    };
    let a = || Place::Column("a".to_owned());
    let record = [("b", Cell::from("y")), ("other", Cell::from(true)), ("a", Cell::from(2))];
    assert_eq!(reader.read(record).unwrap(), [2.0, 1.0]);
    assert_eq!(fault(&[("b", "x")]), (a(), Fault::Absent));
    assert_eq!(fault(&[("a", "1"), ("a", "1")]), (a(), Fault::Repeated));
    assert_eq!(fault(&[("a", "inf"), ("b", "x")]), (a(), Fault::Infinite));
    let rows = ["1", "one"].map(|text| [("a", Value::from(text)), ("b", Value::Missing)]);
    let message = schema.encode(&rows).unwrap_err().to_string();
    assert!(message.starts_with("column 'a' held numbers in training, but now holds text ('one')"));
}
