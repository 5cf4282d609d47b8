//! The results, as Markdown and as a plot.

use maud::html;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is only for information.
    None,
}

/// Each row's name, and how many times better than its target it is.
pub struct Table(Vec<(String, f64)>);

impl Table {
    pub fn start() -> Table {
        println!("| Work | Measured | Result | Target | Holds |\n|---|---|--:|--:|---|");
        Table(Vec::new())
    }

    pub fn add(&mut self, work: &str, measured: &str, result: f64, target: Target) {
        let (wanted, margin) = match target {
            Target::AtLeast(least) => (format!("≥ {least}"), Some(result / least)),
            Target::AtMost(most) => (format!("≤ {most}"), Some(most / result)),
            Target::None => (String::new(), None),
        };
        let holds = margin.map_or("", |margin| if margin >= 1.0 { "yes" } else { "**no**" });
        let digits = usize::from(result < 100.0) + usize::from(result < 10.0);
        println!("| {work} | {measured} | {result:.digits$} | {wanted} | {holds} |");
        self.0.extend(margin.map(|margin| (work.into(), margin)));
    }

    /// A bar for each row, from its target to its result, on a scale of doublings.
    pub fn plot(&self) -> String {
        let (x, y) = (
            |margin: f64| 600.0 + 70.0 * margin.log2().clamp(-2.5, 2.5),
            |row: usize| 50 + 22 * row,
        );
        let height = y(self.0.len());
        let plot = html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 800 " (height)} font-family="sans-serif" font-size="12" {
                rect width="800" height=(height) fill="white" {}
                text x="600" y="14" text-anchor="middle" { "Times better than the target" }
                @for margin in [0.25, 0.5, 1.0, 2.0, 4.0] {
                    text x=(x(margin)) y="34" text-anchor="middle" { (margin) }
                    line x1=(x(margin)) x2=(x(margin)) y1="40" y2=(height) stroke=(if margin == 1.0 { "#333" } else { "#ddd" }) {}
                }
                @for (row, (work, margin)) in self.0.iter().enumerate() {
                    text x="415" y=(y(row) + 11) text-anchor="end" { (work.replace('`', "")) }
                    rect x=(x(margin.min(1.0)).round()) y=(y(row)) height="14" width=((x(*margin) - x(1.0)).abs().ceil())
                        fill=(if *margin >= 1.0 { "#2166ac" } else { "#d6604d" }) {}
                }
            }
        };
        plot.into_string()
    }
}
