//! What a file's opening comments say that it is.

use itertools::Itertools;

use super::Ambiguity;
use crate::event::Op;
use crate::input::Vocabulary;

#[derive(Default)]
pub struct Declared {
    /// The name of a format that fixes the columns.
    pub format: Option<&'static str>,
    pub weight: Option<usize>,
    pub time: Option<usize>,
    /// The column that adds or removes a link, and its words.
    pub op: Option<(usize, Vocabulary)>,
    pub is_undirected: bool,
    pub is_bipartite: bool,
    /// Whether the first row gives a matrix's size, and no link.
    pub has_size_line: bool,
}

impl Declared {
    /// `comments` are the lines above `first_row`.
    pub fn read(comments: &[&str], first_row: &str) -> Result<Declared, Ambiguity> {
        let banner = comments.iter().find(|line| !line.trim().is_empty());
        let banner =
            banner.and_then(|line| line.strip_prefix('%')).unwrap_or_default().to_lowercase();
        let words = banner.trim_start_matches('%').split_whitespace().collect_vec();
        Ok(match words[..] {
            ["matrixmarket", _, "array", ..] => return Err(Ambiguity::DenseMatrix),
            ["matrixmarket", ..] => {
                let is_bipartite = !first_row.split_whitespace().take(2).all_equal();
                Declared {
                    format: Some("Matrix Market"),
                    weight: Some(2),
                    is_undirected: is_bipartite || !words.contains(&"general"),
                    is_bipartite,
                    has_size_line: true,
                    ..Declared::default()
                }
            }
            [form @ ("sym" | "asym" | "bip"), ..] => {
                let signs = [("1", Op::Add), ("+1", Op::Add), ("-1", Op::Remove)];
                let ops = signs.map(|(sign, op)| (sign.into(), op)).into();
                Declared {
                    format: Some("KONECT"),
                    weight: Some(2),
                    time: Some(3),
                    op: words
                        .contains(&"dynamic")
                        .then(|| (2, Vocabulary { ops, ignored: vec![] })),
                    is_undirected: form != "asym",
                    is_bipartite: form == "bip",
                    has_size_line: false,
                }
            }
            _ => {
                let says = |line: &&str| line.to_lowercase().contains("undirected");
                Declared { is_undirected: comments.iter().any(says), ..Declared::default() }
            }
        })
    }
}
