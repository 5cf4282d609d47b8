//! `linkcast stats`: a whole graph's shape.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use linkcast::Parameters;
use linkcast::record::{Body, Profile, Record};
use linkcast::report::tables;

use super::Common;
use super::logs::LogFlags;
use super::output::{self, Format};

#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    log: LogFlags,
    /// A second graph: adds the KL divergence of this one's degrees from that one's
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// The threshold T is the mean degree over this
    #[arg(long, value_name = "P", default_value_t = Parameters::default().markov_p)]
    markov_p: f64,
}

impl Stats {
    pub fn run(self, common: &Common) -> anyhow::Result<()> {
        let mut parameters = Parameters::default();
        parameters.markov_p = self.markov_p;
        let dataset = self.log.dataset()?;
        let against = self.against.map(|path| self.log.dataset_of(&[path])).transpose()?;
        let record = dataset.stats(parameters, against.as_ref())?;
        let out = &mut output::stdout();
        match common.format() {
            Format::Json => output::json_lines(out, [record])?,
            Format::Csv => output::csv(out, tables::profile(profile(&record), output::in_full))?,
            Format::People => {
                let rows = tables::profile(profile(&record), |it| tables::shown(it, 4));
                writeln!(out, "{}", output::table(rows.into_iter().skip(1).collect(), 1))?;
            }
        }
        Ok(out.flush()?)
    }
}

pub fn profile(stats: &Record) -> &Profile {
    let Body::Profile(profile) = &stats.body else {
        unreachable!("a dataset's stats are a profile")
    };
    profile
}
