//! `linkcast predict`: the likeliest new links of a whole graph, or of each user.

use std::str::FromStr;
use std::time::SystemTime;

use anyhow::Context;
use clap::Args;
use itertools::{Either, Itertools};
use linkcast::input::Log;
use linkcast::record::{Body, Record};
use linkcast::{Engine, Judging, Phases, Settings, SuggestBy};

use super::flags::{ListFlags, LogFlags};
use super::{Common, WrongCall, lists, output};

/// `learned` is trained on about so many of a longer log's events, drawn evenly.
const LESSONS: f64 = 50_000.0;

#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    log: LogFlags,
    /// What ranks: a measure; S1+S2; or learned, which trains on the log and lists for each user
    #[arg(long, default_value = "ra")]
    measure: Ranker,
    /// List each user's best K, and not the graph's best pairs [default with --user or learned: 10]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    per_user: Option<u32>,
    /// List only for this user; may be given again
    #[arg(long, value_name = "ID")]
    user: Vec<String>,
    /// The share of new links that learned trains on; auto takes about 50,000 events
    #[arg(long, value_name = "auto|SHARE", default_value = "auto")]
    judge: Judging,
    #[command(flatten)]
    lists: ListFlags,
}

#[derive(Clone, Copy)]
enum Ranker {
    One(SuggestBy),
    Two(Phases),
}

impl FromStr for Ranker {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Ranker> {
        match text.contains('+') {
            true => Ok(Ranker::Two(text.parse()?)),
            false => text.parse().map(Ranker::One).map_err(anyhow::Error::msg),
        }
    }
}

impl Predict {
    pub fn run(self, common: &Common) -> anyhow::Result<()> {
        let mut settings = self.lists.settings(common.seed);
        (settings.measures, settings.boost) = (Vec::new(), None);
        // With no window, a judged link is only a lesson.
        (settings.judge, settings.quality_window) = (self.judge, 0);
        settings.validate().map_err(WrongCall::from)?;
        let is_per_user = self.per_user.is_some() || !self.user.is_empty();
        let by = match self.measure {
            Ranker::Two(_) if is_per_user => {
                Err(WrongCall("S1+S2 has no list for each user".into()))?
            }
            Ranker::Two(phases) => {
                settings.boost = Some(phases);
                return self.top_pairs(settings, common);
            }
            Ranker::One(SuggestBy::Measure(measure)) if !is_per_user => {
                settings.measures = vec![measure];
                return self.top_pairs(settings, common);
            }
            Ranker::One(by) => by,
        };
        let length = self.per_user.map_or(settings.suggest, |length| length as usize);
        let engine = &build(self.log.open()?, settings, by == SuggestBy::Learned)?;
        let list = |user: &String| {
            let list = engine.suggestions(user, by, length, &[]);
            list.with_context(|| format!("the graph has no user {user:?}"))
        };
        let records = match self.user.iter().map(list).try_collect::<_, Vec<Record>, _>()? {
            chosen if chosen.is_empty() => Either::Left(engine.all_suggestions(by, length)),
            chosen => Either::Right(chosen.into_iter()),
        };
        Ok(lists::print_users(records, common.format())?)
    }

    fn top_pairs(&self, settings: Settings, common: &Common) -> anyhow::Result<()> {
        let mut records = build(self.log.open()?, settings, false)?.cycle_and_boost();
        records.retain(|record| matches!(record.body, Body::Top(_)));
        Ok(lists::print_pairs(records, common.format())?)
    }
}

fn build(log: Log, mut settings: Settings, trains: bool) -> anyhow::Result<Engine> {
    settings.judge = match settings.judge {
        _ if !trains => Judging::Share(0.0),
        Judging::Auto => {
            Judging::Share(log.length().map_or(1.0, |it| LESSONS / it as f64).min(1.0))
        }
        share => share,
    };
    let mut engine = Engine::new(settings)?;
    engine.set_clock(SystemTime::now().into());
    for event in output::progress(log.length()).wrap_iter(log) {
        engine.apply([&event?]);
        engine.check_size()?;
    }
    engine.settle();
    if trains {
        tracing::info!("learned from {} links", engine.lessons());
    }
    Ok(engine)
}
