//! The programs in the docs of release 0.1.0 still compile, and give what they gave.
//!
//! Never change one to suit the crate.

#[test]
fn readme() -> sapwood::Result<()> {
    use sapwood::forest::ForestParams;
    use sapwood::ndarray::array;
    use sapwood::{Dataset, Fit, Model, Predict};

    let x = array![[1.0, 0.2], [2.0, 0.1], [3.0, 0.4], [7.0, 0.3], [8.0, 0.2], [9.0, 0.5]];
    let data = Dataset::classification(&x, ["low", "low", "low", "high", "high", "high"])?;
    let forest = ForestParams::classifier().n_estimators(100).random_state(1).fit(&data)?;
    assert_eq!(forest.predict_labels(&array![[8.5, 0.3]])?, ["high".into()]);

    let bytes = Model::from(forest).to_bytes("")?; // or .save(path)
    let (model, _note) = Model::from_bytes(&bytes)?; // or Model::load(path)
    assert_eq!(model.schema().classes.len(), 2);
    Ok(())
}

#[test]
fn dataset() -> sapwood::Result<()> {
    use sapwood::{Column, Dataset, ndarray::array};

    let x = array![[1.5, 0.0], [2.5, 1.0], [f64::NAN, 1.0]];
    let data = Dataset::classification(&x, ["no", "yes", "yes"])?
        .with_columns(vec![Column::number("size"), Column::category("colour", ["red", "blue"])])?
        .with_weights(&[1.0, 2.0, 1.0])?;
    assert_eq!(data.schema().classes, ["no".into(), "yes".into()]);
    Ok(())
}

#[test]
fn control() -> sapwood::Result<()> {
    use sapwood::{Control, Dataset, Error, Fit, forest::ForestParams, ndarray::array};

    let (x, y) = (array![[0.0], [1.0], [2.0]], array![0.0, 1.0, 4.0]);
    let control = Control::new().on_progress(|done, total| println!("{done} of {total}"));
    control.cancel();
    let result = ForestParams::regressor().fit_with(&Dataset::regression(&x, &y)?, &control);
    assert!(matches!(result, Err(Error::Cancelled)));
    Ok(())
}

#[test]
fn forest() -> sapwood::Result<()> {
    use sapwood::forest::ForestParams;
    use sapwood::ndarray::array;
    use sapwood::{Dataset, Fit, Predict};

    let x = array![[1.0], [2.0], [3.0], [7.0], [8.0], [9.0]];
    let data = Dataset::classification(&x, ["low", "low", "low", "high", "high", "high"])?;
    let forest = ForestParams::classifier().n_estimators(100).random_state(1).fit(&data)?;
    assert_eq!(forest.predict_labels(&array![[2.5]])?, ["low".into()]);
    Ok(())
}

#[test]
fn tree() -> sapwood::Result<()> {
    use sapwood::ndarray::array;
    use sapwood::tree::TreeParams;
    use sapwood::{Dataset, Fit, Predict};

    let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], array![0.0, 1.0, 10.0, 11.0]);
    let full =
        TreeParams::regressor().cp(0.0).min_samples_split(2).fit(&Dataset::regression(&x, &y)?)?;
    assert_eq!(full.n_leaves(), 4);
    assert_eq!(full.prune(0.1)?.predict(&x)?, array![0.5, 0.5, 10.5, 10.5]);
    Ok(())
}

#[test]
fn linear() -> sapwood::Result<()> {
    use sapwood::linear::LinearParams;
    use sapwood::ndarray::array;
    use sapwood::{Dataset, Fit};

    let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], array![1.0, 3.1, 4.9, 7.0]);
    let report = LinearParams::new().fit(&Dataset::regression(&x, &y)?)?.report();
    assert_eq!(report.terms, ["(Intercept)", "x0"]);
    assert!((report.estimates[1] - 1.98).abs() < 1e-12);
    Ok(())
}

#[test]
fn neighbors() -> sapwood::Result<()> {
    use sapwood::ndarray::array;
    use sapwood::neighbors::NeighborsParams;
    use sapwood::{Dataset, Fit, Predict};

    let x = array![[-1.0], [1.0], [5.0]];
    let model = NeighborsParams::new()
        .n_neighbors(1)
        .fit(&Dataset::classification(&x, ["a", "b", "b"])?)?;
    // Both points that are tied for nearest vote.
    assert_eq!(model.predict_proba(&array![[0.0]])?, array![[0.5, 0.5]]);
    Ok(())
}

#[test]
fn generative() -> sapwood::Result<()> {
    use sapwood::generative::{DiscriminantParams, Priors};
    use sapwood::ndarray::array;
    use sapwood::{Dataset, Fit, Predict};

    let x = array![[0.0], [2.0], [4.0], [6.0]];
    let lda = DiscriminantParams::linear().fit(&Dataset::classification(&x, [0, 0, 1, 1])?)?;
    assert!((lda.predict_proba(&array![[4.0]])?[[0, 1]] - 0.8808).abs() < 1e-4);
    let rare = lda.with_priors(Some(Priors::InOrder(vec![0.99, 0.01])))?;
    assert_eq!(rare.predict_labels(&array![[4.0]])?, [0.into()]);
    Ok(())
}

#[test]
fn serve() -> sapwood::Result<()> {
    use sapwood::{Model, Predict, Schema, Value};

    fn parse<'a>(row: &'a str, schema: &Schema) -> Vec<(&'a str, Value)> {
        let holds_text = |name: &str| {
            schema.columns.iter().any(|column| {
                column.name == name && matches!(column.levels.first(), Some(Value::Text(_)))
            })
        };
        let cell = |(name, text): (&'a str, &str)| match text.parse::<f64>() {
            _ if text.is_empty() => (name, Value::Missing),
            _ if holds_text(name) => (name, text.into()),
            Ok(number) => (name, number.into()),
            Err(_) => (name, text.to_lowercase().parse::<bool>().map_or(text.into(), Value::from)),
        };
        row.split(',').filter_map(|pair| pair.split_once('=')).map(cell).collect()
    }

    let model = Model::load(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/fixtures/v1/forest.sapwood"
    ))?;
    let rows = [
        parse("size=1.5,colour=red,new=true", model.schema()),
        parse("colour=blue,size=,new=0", model.schema()),
    ];
    let x = model.schema().encode(&rows)?;
    assert!(model.schema().is_classifier());
    assert_eq!(model.predict_labels(&x)?.len(), model.predict_proba(&x)?.nrows());
    Ok(())
}
