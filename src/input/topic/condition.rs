//! A condition on a table's row, in a small part of SQL.

use std::str::FromStr;

use itertools::Itertools;

use crate::input::value::{Picked, Value};

const EXPECTED: &str = "expected COLUMN = VALUE, != VALUE, in (VALUE, …), is null or is not null, \
                        or several with and between";

/// Tests that must all hold, as in `status in (accepted, 'best friend') and deleted_at is null`.
///
/// The default has none, so every row meets it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Condition(pub(super) Vec<Test>);

/// Whether a column is among some values; with none, whether it is null.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Test {
    pub column: String,
    values: Vec<String>,
    is_negated: bool,
}

impl Test {
    pub fn holds(&self, value: &Picked) -> bool {
        if self.values.is_empty() {
            return value.is_missing() != self.is_negated;
        }
        // Databases differ in whether a truth value is a number.
        let is_it = |wanted: &String| match (value.spelling(), &**wanted) {
            (Some("1"), "true")
            | (Some("0"), "false")
            | (Some("true"), "1")
            | (Some("false"), "0") => true,
            (found, wanted) => found.is_some_and(|found| found.eq_ignore_ascii_case(wanted)),
        };
        self.values.iter().any(is_it) != self.is_negated
    }

    /// Whether `value` may be only what Debezium puts for a column that it was not told.
    pub fn lacks(&self, value: &Picked) -> bool {
        let wants_a_value = !self.values.is_empty() && !self.is_negated;
        *value == Value::Absent || wants_a_value && value.is_blank() && !self.holds(value)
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
    let (values, is_negated) = match tokens.get(1..)? {
        [sign, value] if sign.is("=") || sign.is("==") => (vec![value.text()?], false),
        [sign, value] if sign.is("!=") || sign.is("<>") => (vec![value.text()?], true),
        [is, null] if is.is("is") && null.is("null") => (vec![], false),
        [is, not, null] if is.is("is") && not.is("not") && null.is("null") => (vec![], true),
        [among, rest @ ..] if among.is("in") => (list(rest)?, false),
        [not, among, rest @ ..] if not.is("not") && among.is("in") => (list(rest)?, true),
        _ => return None,
    };
    Some(Test { column: tokens[0].text()?, values, is_negated })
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
        ] {
            let Condition(tests) = text.parse().unwrap();
            assert_eq!(tests.iter().all(|test| test.holds(value)), holds, "{text}");
        }
        for text in
            ["", "a", "a > 1", "a = b or c = d", "a = null", "a = 'b", "a in ()", "a = b and"]
        {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }
}
