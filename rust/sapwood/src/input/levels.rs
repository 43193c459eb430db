//! Finds the levels of a column, and their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ndarray::Array1;
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::is_nfc;

use super::cell::{Cell, Content};
use super::series::{Declared, Series};
use super::text::tidied;
use crate::error::ensure;
use crate::{Control, Fault, Result, Value};

/// Distinct values, in the order in which they came.
#[derive(Default)]
pub(super) struct Distinct {
    texts: FxHashMap<Box<str>, usize>,
    /// By their bits as floats, and their exact whole parts.
    numbers: FxHashMap<(u64, Option<i128>), usize>,
    pub(super) values: Vec<Value>,
}

impl Distinct {
    /// The position of a cell that is not missing.
    pub(super) fn code(&mut self, cell: &Cell<'_>) -> usize {
        if let Content::Text(text) = &cell.0
            && let Some(&code) = self.texts.get(&**text)
        {
            return code;
        }
        let (level, next) = (cell.level(), self.values.len());
        let code = *match &level {
            Value::Text(text) => self.texts.entry(text.as_str().into()).or_insert(next),
            number => {
                let bits = Cell::from(number).number().to_bits();
                self.numbers.entry((bits, number.whole())).or_insert(next)
            }
        };
        if code == next {
            self.values.push(level);
        }
        code
    }
}

/// A column as positions among its levels, with NaN for a missing value.
pub(super) struct Coded {
    pub(super) codes: Array1<f64>,
    pub(super) levels: Vec<Value>,
}

impl Coded {
    pub(super) fn new(
        series: &Series<'_>,
        is_missing: &dyn Fn(&Cell<'_>) -> bool,
        control: &Control,
    ) -> Result<Self> {
        let mut distinct = Distinct::default();
        let mut code = |cell: &Cell<'_>| (!is_missing(cell)).then(|| distinct.code(cell));
        let has_own_order =
            matches!(series.declared, Some(Declared::Dictionary | Declared::Ordered));
        let (mut dictionaries, mut last_table) = (Vec::<Vec<usize>>::new(), Vec::new());
        for dictionary in
            series.chunks.iter().filter_map(|c| c.dictionary().filter(|_| has_own_order))
        {
            control.check()?;
            let table: Vec<_> =
                (0..dictionary.len()).map(|at| code(&dictionary.cell(at))).collect();
            dictionaries.push(table.iter().flatten().copied().collect());
            dictionaries.dedup();
            last_table = table;
        }
        let as_number = |code: Option<usize>| code.map_or(f64::NAN, |code| code as f64);
        let codes = if let ([chunk], [_]) = (&series.chunks[..], &dictionaries[..]) {
            // No cell need be read again, however many the levels.
            let mut codes = series.blank()?;
            let cells = codes.as_slice_mut().expect("a new array is contiguous");
            chunk.widen(0..chunk.len(), cells);
            for cell in cells {
                let entry = last_table.get(*cell as usize).filter(|_| *cell >= 0.0);
                *cell = as_number(entry.copied().flatten());
            }
            codes
        } else {
            series.map_in_order(control, &mut |cell| Some(as_number(code(cell))))?
        };
        let mut coded = Self { codes, levels: distinct.values };
        if series.declared == Some(Declared::Ordered) && dictionaries.len() > 1 {
            let order = common_order(&dictionaries, coded.levels.len());
            let (name, agree) = (&series.name, order.len() == coded.levels.len());
            ensure!(
                agree,
                Data,
                "the chunks of column '{name}' put its levels in different orders"
            );
            coded.reorder(&order);
        }
        if coded.levels.iter().any(|level| matches!(level, Value::Text(_))) {
            coded.respell(series.is_untyped);
        } else {
            coded.check_numbers(series)?;
        }
        if !has_own_order {
            for level in &mut coded.levels {
                if let Value::Bool(flag) = *level {
                    *level = Value::Int(flag.into());
                }
            }
            coded.sort();
        }
        Ok(coded)
    }

    /// Beside text, a number is the text that spells it. A file's text is trimmed, and put in one
    /// Unicode form, since neither difference can be seen there.
    fn respell(&mut self, is_from_file: bool) {
        let is_tidy = |text: &str| !is_from_file || (text.trim() == text && is_nfc(text));
        if self.levels.iter().all(|level| matches!(level, Value::Text(text) if is_tidy(text))) {
            return;
        }
        let mut texts = Distinct::default();
        let spell = |level: &Value| {
            let text = level.to_string();
            texts.code(&if is_tidy(&text) { text } else { tidied(&text) }.into())
        };
        let positions: Vec<usize> = self.levels.iter().map(spell).collect();
        self.recode(&positions, texts.values);
    }

    fn check_numbers(&self, series: &Series<'_>) -> Result<()> {
        for (code, level) in self.levels.iter().enumerate() {
            let &Value::Float(number) = level else { continue };
            if number.is_infinite() {
                let row = self.codes.iter().position(|&own| own == code as f64);
                return Err(series.error(row.unwrap_or(0), Fault::Infinite));
            }
            ensure!(
                number.abs() < i64::MAX as f64,
                Data,
                "column '{}' has levels with more digits than 64 bits hold ({number:e}): make it text",
                series.name
            );
        }
        Ok(())
    }

    pub(super) fn sort(&mut self) {
        let mut order: Vec<usize> = (0..self.levels.len()).collect();
        order.sort_unstable_by(|&a, &b| self.levels[a].compare(&self.levels[b]));
        self.reorder(&order);
    }

    fn reorder(&mut self, order: &[usize]) {
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &old)| positions[old] = position);
        let mut take = |old: usize| std::mem::replace(&mut self.levels[old], Value::Missing);
        let levels = order.iter().map(|&old| take(old)).collect();
        self.recode(&positions, levels);
    }

    fn recode(&mut self, positions: &[usize], levels: Vec<Value>) {
        if !positions.iter().copied().eq(0..positions.len()) {
            let recode =
                |code: f64| if code.is_nan() { code } else { positions[code as usize] as f64 };
            self.codes.mapv_inplace(recode);
        }
        self.levels = levels;
    }
}

/// An order of the levels that keeps that of each dictionary, and otherwise that in which they came.
/// It is too short if the dictionaries contradict each other.
fn common_order(dictionaries: &[Vec<usize>], n_levels: usize) -> Vec<usize> {
    let pairs = dictionaries.iter().flat_map(|levels| levels.windows(2));
    let pairs: FxHashSet<&[usize]> = pairs.filter(|pair| pair[0] != pair[1]).collect();
    let (mut followers, mut n_before) = (vec![Vec::new(); n_levels], vec![0; n_levels]);
    for pair in pairs {
        followers[pair[0]].push(pair[1]);
        n_before[pair[1]] += 1;
    }
    let mut ready: BinaryHeap<_> =
        (0..n_levels).filter(|&level| n_before[level] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(level)) = ready.pop() {
        order.push(level);
        for &follower in &followers[level] {
            n_before[follower] -= 1;
            ready.extend((n_before[follower] == 0).then_some(Reverse(follower)));
        }
    }
    order
}
