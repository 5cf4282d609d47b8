//! `linkcast predict`: the likeliest new links of a whole graph, or of each user.

use std::time::SystemTime;

use clap::Args;
use itertools::{Either, Itertools};
use linkcast::record::{Ranking, Record};
use linkcast::{Engine, Id, Judging, Reach, Settings, SuggestBy, study};

use super::flags::ListFlags;
use super::logs::{LogFlags, read_ahead};
use super::{Common, lists, measures, output};

#[derive(Args)]
#[command(after_help = measures::help(Reach::Offline))]
pub struct Predict {
    #[command(flatten)]
    log: LogFlags,
    /// What ranks: a measure; S1+S2; or learned, which trains on the log and lists for each user
    #[arg(long, default_value = "ra")]
    measure: Ranking,
    /// List each user's best K, and not the graph's best pairs [default with --user or learned: 10]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    per_user: Option<u32>,
    /// List only for this user; may be given again
    #[arg(long, value_name = "ID")]
    user: Vec<Id>,
    /// How many mutual friends are named with a suggestion
    #[arg(long, value_name = "N", default_value_t = Settings::default().via)]
    via: usize,
    /// Let learned suggest users without a mutual friend
    #[arg(long)]
    strangers: bool,
    /// The share of new links that learned trains on; auto takes about 50,000 events
    #[arg(long, value_name = "auto|SHARE", default_value = "auto")]
    judge: Judging,
    #[command(flatten)]
    lists: ListFlags,
}

impl Predict {
    pub fn run(self, common: &Common) -> anyhow::Result<()> {
        let mut settings = self.lists.settings(common.seed)?;
        (settings.via, settings.strangers, settings.judge) = (self.via, self.strangers, self.judge);
        settings.validate()?;
        let (method, format) = (settings.method(self.measure), common.format());
        let length = self.per_user.map_or(settings.suggest, |length| length as usize);
        let is_per_user = self.per_user.is_some() || !self.user.is_empty();
        match SuggestBy::try_from(self.measure) {
            // An engine passes over hubs, where a study would scan each row in full.
            Ok(by) if is_per_user || by == SuggestBy::Learned => {
                let engine = &self.engine(settings, by == SuggestBy::Learned)?;
                let list = |user: &Id| {
                    engine
                        .suggestions(user, by, length, &[])
                        .ok_or_else(|| study::Error::UnknownUser(user.to_string()))
                };
                let records = match self.user.iter().map(list).try_collect::<_, Vec<Record>, _>()? {
                    chosen if chosen.is_empty() => Either::Left(engine.all_suggestions(by, length)),
                    chosen => Either::Right(chosen.into_iter()),
                };
                lists::print_users(records, format)?;
            }
            _ if is_per_user => {
                let dataset = self.log.dataset()?;
                let sizes =
                    study::Lengths { suggestions: length, via: settings.via, top: settings.top };
                dataset.suggest(&method, &self.user, sizes, |records| {
                    lists::print_users(records, format)
                })??;
            }
            _ => lists::print_pairs(self.log.dataset()?.predict(&method, settings.top)?, format)?,
        }
        Ok(())
    }

    fn engine(&self, mut settings: Settings, trains: bool) -> anyhow::Result<Engine> {
        let log = self.log.open()?;
        settings.judge = match settings.judge {
            _ if !trains => Judging::Share(0.0),
            Judging::Auto => Judging::for_training(log.length().unwrap_or(0)),
            share => share,
        };
        // With no window, a judged link is only a lesson.
        settings.quality_window = 0;
        let mut engine = Engine::new(settings)?;
        engine.set_clock(SystemTime::now().into());
        let progress = output::progress(log.length(), "events");
        std::thread::scope(|scope| {
            read_ahead(log, scope).try_for_each(|batch| {
                engine.apply(&batch?);
                progress.set_position(engine.events());
                anyhow::Ok(engine.check_size()?)
            })
        })?;
        progress.finish_and_clear();
        engine.settle();
        if trains {
            tracing::info!("learned from {} links", engine.lessons());
        }
        Ok(engine)
    }
}
