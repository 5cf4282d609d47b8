//! A condition on a table's row, in a small part of SQL.

use std::cmp::Ordering;
use std::str::FromStr;

use itertools::Itertools;

use super::value::{Picked, Value, truth};
use crate::event::Time;

const EXPECTED: &str = "expected COLUMN = VALUE, or !=, <, <=, >, >=, in (VALUE, …), is null or is \
                        not null, or several with and between";

/// Tests that must all hold, as in `status in (accepted, 'best friend') and deleted_at is null`.
///
/// The default has none, so every row meets it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Condition(Vec<Test>);

#[derive(Clone, Debug, PartialEq)]
struct Test {
    column: String,
    predicate: Predicate,
    is_negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Predicate {
    IsNull,
    IsAmong(Vec<String>),
    /// The column compares with the value in one of these ways. A null does in none.
    Compares(&'static [Ordering], String),
}

impl Condition {
    /// The condition that both hold.
    pub(super) fn and(mut self, other: Option<Condition>) -> Condition {
        self.0.extend(other.into_iter().flat_map(|other| other.0));
        self
    }

    /// The condition that each of the `columns` has a value.
    pub(super) fn none_is_null(columns: &[String]) -> Condition {
        let test = |column: &String| Test {
            column: column.clone(),
            predicate: Predicate::IsNull,
            is_negated: true,
        };
        Condition(columns.iter().map(test).collect())
    }

    /// The columns that it tests.
    pub(super) fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|test| &*test.column)
    }

    /// Whether the row meets it that has this `value` in each column.
    pub(super) fn holds<'a>(&self, value: impl Fn(&str) -> &'a Picked<'a>) -> bool {
        self.0.iter().all(|test| test.holds(value(&test.column)))
    }

    /// A column that is compared with a number, and its `value` if that is none, such as `1,5`.
    pub(super) fn finds_no_number<'a>(
        &self,
        value: impl Fn(&str) -> &'a Picked<'a>,
    ) -> Option<(&str, &'a str)> {
        self.0.iter().find_map(|Test { column, predicate, .. }| {
            let Predicate::Compares(_, other) = predicate else { return None };
            let text = value(column).spelling().filter(|text| !text.is_empty())?;
            let is_number = |text: &str| text.parse::<f64>().is_ok();
            (is_number(other) && !is_number(text)).then_some((&**column, text))
        })
    }

    /// Whether a tested `value` may be only what Debezium puts for a column that it was not told.
    pub(super) fn lacks<'a>(&self, value: impl Fn(&str) -> &'a Picked<'a>) -> bool {
        self.0.iter().any(|test| {
            let wants_a_value = test.predicate != Predicate::IsNull && !test.is_negated;
            let value = value(&test.column);
            *value == Value::Absent || wants_a_value && value.is_blank() && !test.holds(value)
        })
    }
}

impl Test {
    fn holds(&self, value: &Picked) -> bool {
        let is_it = |wanted: &String| {
            value.spelling().is_some_and(|found| found.eq_ignore_ascii_case(wanted))
                || value.truth().is_some_and(|found| Some(found) == truth(wanted))
                    && is_a_truth_word(value.spelling().unwrap_or_default(), wanted)
        };
        let holds = match &self.predicate {
            Predicate::IsNull => value.is_missing(),
            Predicate::IsAmong(values) => values.iter().any(is_it),
            Predicate::Compares(ways, other) => {
                compare(value, other).is_some_and(|it| ways.contains(&it))
            }
        };
        holds != self.is_negated
    }
}

/// Whether either is `true` or `false` in full. Otherwise `t` and `1` are just two codes.
fn is_a_truth_word(found: &str, wanted: &str) -> bool {
    found.len() > 1 || wanted.len() > 1
}

/// As numbers if both are, else as times if both are, else as text unless `other` is one of those.
fn compare(value: &Picked, other: &str) -> Option<Ordering> {
    let time = |text: &str| Time::parse(text, None).ok();
    let text = match value {
        Value::Time(found) => return Some(found.cmp(&time(other)?)),
        _ => value.spelling()?,
    };
    if let (Ok(found), Ok(other)) = (text.parse::<i128>(), other.parse::<i128>()) {
        Some(found.cmp(&other))
    } else if let (Ok(found), Ok(other)) = (text.parse::<f64>(), other.parse::<f64>()) {
        found.partial_cmp(&other)
    } else if let Some(other) = time(other) {
        Some(time(text)?.cmp(&other))
    } else {
        Some(text.to_lowercase().cmp(&other.to_lowercase()))
    }
}

#[derive(Clone, PartialEq)]
enum Token {
    Word(String),
    Quoted(String),
    Sign(String),
}

impl Token {
    fn is(&self, keyword: &str) -> bool {
        matches!(self, Token::Word(it) | Token::Sign(it) if it.eq_ignore_ascii_case(keyword))
    }

    fn text(&self) -> Option<String> {
        match self {
            Token::Word(text) | Token::Quoted(text) if !self.is("null") => Some(text.clone()),
            _ => None,
        }
    }
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let (mut letters, mut tokens) = (text.chars().peekable(), Vec::new());
    let is_comparing = |c: &char| "=!<>".contains(*c);
    let is_in_word = |c: &char| !c.is_whitespace() && !"=!<>(),'\"".contains(*c);
    while let Some(&first) = letters.peek() {
        match first {
            _ if is_in_word(&first) => {
                tokens.push(Token::Word(letters.peeking_take_while(is_in_word).collect()))
            }
            _ if is_comparing(&first) => {
                tokens.push(Token::Sign(letters.peeking_take_while(is_comparing).collect()))
            }
            '\'' | '"' => {
                letters.next();
                tokens.push(Token::Quoted(letters.peeking_take_while(|&c| c != first).collect()));
                letters.next()?;
            }
            _ => tokens.extend(
                letters.next().filter(|c| !c.is_whitespace()).map(|c| Token::Sign(c.into())),
            ),
        }
    }
    Some(tokens)
}

fn test(tokens: &[Token]) -> Option<Test> {
    let list = |tokens: &[Token]| match tokens {
        [open, items @ .., close] if open.is("(") && close.is(")") => items
            .split(|it| it.is(","))
            .map(|item| item.iter().exactly_one().ok()?.text())
            .collect(),
        _ => None,
    };
    let comparison = |sign: &Token| {
        use Ordering::*;
        let signs: [(_, &[_]); 4] =
            [("<", &[Less]), ("<=", &[Less, Equal]), (">", &[Greater]), (">=", &[Greater, Equal])];
        signs.into_iter().find(|it| sign.is(it.0)).map(|it| it.1)
    };
    let one = |value: &Token| Some(Predicate::IsAmong(vec![value.text()?]));
    let (predicate, is_negated) = match tokens.get(1..)? {
        [sign, value] if sign.is("=") || sign.is("==") => (one(value)?, false),
        [sign, value] if sign.is("!=") || sign.is("<>") => (one(value)?, true),
        [is, null] if is.is("is") && null.is("null") => (Predicate::IsNull, false),
        [is, not, null] if is.is("is") && not.is("not") && null.is("null") => {
            (Predicate::IsNull, true)
        }
        [among, rest @ ..] if among.is("in") => (Predicate::IsAmong(list(rest)?), false),
        [not, among, rest @ ..] if not.is("not") && among.is("in") => {
            (Predicate::IsAmong(list(rest)?), true)
        }
        [sign, value] => (Predicate::Compares(comparison(sign)?, value.text()?), false),
        _ => return None,
    };
    Some(Test { column: tokens[0].text()?, predicate, is_negated })
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Condition, Self::Err> {
        let tests = tokens(text).and_then(|it| it.split(|it| it.is("and")).map(test).collect());
        tests.map(Condition).ok_or(EXPECTED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_mean_what_they_say() {
        let (accepted, yes) = (Value::Text("Accepted".into()), Value::Literal("true".into()));
        for (text, value, holds) in [
            ("status=accepted", &accepted, true),
            ("status <> 'accepted'", &accepted, false),
            ("status IN (a, 'b and c', accepted) AND status is not null", &accepted, true),
            ("status not in (a, b)", &accepted, true),
            ("gone is null", &Value::Null, true),
            ("status = accepted", &Value::Null, false),
            ("ok = 1", &yes, true),
            ("ok = false", &Value::Text("f".into()), true),
            ("code = 0", &Value::Text("f".into()), false),
            ("rating > 9 and rating <= 10.0", &Value::Text("10".into()), true),
            ("rating < 9", &Value::Null, false),
            ("rating >= 9", &accepted, false),
            ("id > 9007199254740992", &Value::Text("9007199254740993".into()), true),
            ("at >= 2023-11-14", &Value::Text("1700000000000000".into()), true),
            ("at < '2023-11-14 12:00'", &Value::Time(Time::from_seconds(1_700_000_000)), false),
            ("status < b", &accepted, true),
        ] {
            assert_eq!(text.parse::<Condition>().unwrap().holds(|_| value), holds, "{text}");
        }
        for text in
            ["", "a", "a => 1", "a = b or c = d", "a = null", "a = 'b", "a in ()", "a = b and"]
        {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }
}
