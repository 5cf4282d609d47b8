//! The layout of JSON Lines, whose columns are the paths to their values.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::value::RawValue;

use super::{Ambiguity, Form, Layout, SAMPLE_ROWS, Selection, names};
use crate::input::Condition;
use crate::input::decoder::FIELDS;
use crate::input::file::dialect::Reading;
use crate::input::json::{self, Paths};
use crate::input::value::Value;

/// How deep, and how many, paths are looked at.
const DEPTH: u32 = 3;
const MOST_PATHS: usize = 200;

pub fn layout(lines: &[&str], reading: &Reading) -> Result<(Form, Layout), Ambiguity> {
    let lines = lines.iter().filter(|line| !super::is_filler(line.as_bytes())).take(SAMPLE_ROWS);
    let given = reading.dialect.columns.iter().flat_map(|columns| columns.0.iter().flatten());
    let found =
        lines.clone().flat_map(|line| leaves(line, DEPTH)).unique_by(|it| it.to_lowercase());
    let mut names = found.take(MOST_PATHS).collect_vec();
    // A later row may be the first to have a field.
    let is_plain = names.is_empty() || names.iter().any(|name| name == "src");
    let plain = FIELDS[..2].iter().filter(|_| is_plain).map(|&field| field.to_owned());
    names.extend(plain.chain(given.filter(|it| it.name.contains('.')).map(|it| it.name.clone())));
    let tested = reading.dialect.filter.iter().flat_map(Condition::columns);
    let wanted = tested.chain(reading.dialect.extra_columns.iter().map(|it| &**it));
    let is_mentioned =
        |name: &&str| lines.clone().any(|line| line.contains(&format!("\"{name}\"")));
    names.extend(wanted.filter(is_mentioned).map(String::from));
    let names = names.into_iter().unique_by(|name| name.to_lowercase()).collect_vec();
    if reading.dialect.columns.is_none()
        && !names::has_ends(&names)
        && names::both(&names, ["a", "b"]).is_none()
    {
        // Keys have no order to go by.
        return Err(Ambiguity::Ends(format!(
            "the fields {}",
            names.iter().map(|it| it.escape_debug()).format(", ")
        )));
    }

    let all = Paths::new(&names, true);
    let rows = lines.map(|line| {
        let mut row = vec![Value::Absent; names.len()];
        // A bad line is reported when it is read.
        let _ = all.pick(line.as_bytes(), &mut row);
        row.into_iter().map(Value::convert).collect_vec()
    });
    let rows = rows.collect_vec();
    if let Some(at) = (0..names.len())
        .find(|&at| names[at].contains('.') && rows.iter().all(|row| row[at] == Value::Absent))
    {
        return Err(Ambiguity::NoSuchColumn(
            names[at].clone(),
            format!("the fields {}", names[..at].iter().map(|it| it.escape_debug()).format(", ")),
        ));
    }
    let layout = super::of_records("JSON Lines", &names, &rows, reading)?;
    let is_open = reading.dialect.columns.is_none() && !reading.dialect.ends_only;
    let mut paths = Paths::new([""; 0], true);
    for (slot, (at, field)) in layout.columns.iter().zip(FIELDS).enumerate() {
        let path = at.map(|at| &*names[at]).or(is_open.then_some(field));
        path.into_iter().for_each(|path| paths.add(path, slot));
    }
    for (slot, &at) in (FIELDS.len()..).zip(&layout.selection.columns) {
        paths.add(&names[at], slot);
    }
    Ok((Form::JsonLines(paths), layout))
}

/// The paths to the values of an object, but for those in lists.
fn leaves(object: &str, depth: u32) -> Vec<String> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).unwrap_or_default();
    let paths = fields.into_iter().flat_map(|(key, value)| match json::value(value.get()) {
        Ok(Value::Other) if depth > 1 => {
            leaves(value.get(), depth - 1).iter().map(|rest| format!("{key}.{rest}")).collect()
        }
        // A field such as `deleted_at` may be null in all of the first rows.
        Ok(Value::Null) if Selection::is_watched(&key) => vec![key],
        Ok(Value::Other | Value::Null) => vec![],
        _ => vec![key],
    });
    paths.collect()
}
