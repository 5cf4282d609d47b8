//! The results, as a Markdown table.

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is only for information.
    None,
}

pub fn print_header() {
    println!("| Work | Measured | Result | Target | Holds |\n|---|---|--:|--:|---|");
}

pub fn print_row(work: &str, measured: &str, result: f64, target: Target) {
    let (wanted, margin) = match target {
        Target::AtLeast(least) => (format!("≥ {least}"), Some(result / least)),
        Target::AtMost(most) => (format!("≤ {most}"), Some(most / result)),
        Target::None => (String::new(), None),
    };
    let holds = margin.map_or("", |margin| if margin >= 1.0 { "yes" } else { "**no**" });
    let digits = usize::from(result < 100.0) + usize::from(result < 10.0);
    println!("| {work} | {measured} | {result:.digits$} | {wanted} | {holds} |");
}
