//! `linkcast predict`: the likeliest new links of a whole graph, or of each user.

use std::time::SystemTime;

use clap::Args;
use itertools::{Either, Itertools};
use linkcast::record::{Body, Ranking};
use linkcast::{Engine, Id, Reach, Sampling, Settings, SuggestBy, study};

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
    /// The share of new links that learned trains on; auto takes about 50,000 events [default: --judge]
    #[arg(long, value_name = "auto|SHARE")]
    learn: Option<Sampling>,
    /// The default of --learn, as in run and replay. Nothing is judged
    #[arg(long, value_name = "auto|SHARE", default_value = "auto")]
    judge: Sampling,
    #[command(flatten)]
    lists: ListFlags,
}

impl Predict {
    pub fn run(self, common: &Common) -> anyhow::Result<()> {
        let mut settings = self.lists.settings(common.seed)?;
        (settings.via, settings.strangers, settings.judge) = (self.via, self.strangers, self.judge);
        settings.learn = self.learn;
        settings.validate()?;
        let (method, format) = (settings.method(self.measure), common.format());
        let length = self.per_user.map_or(settings.suggest, |length| length as usize);
        let is_per_user = self.per_user.is_some() || !self.user.is_empty();
        match SuggestBy::try_from(self.measure) {
            // An engine passes over hubs, where a study would scan each row in full.
            Ok(by) if is_per_user || by == SuggestBy::Learned => {
                let mut engine = self.engine(settings, by == SuggestBy::Learned)?;
                let query = engine.query();
                let list = |user: &Id| {
                    let list = query.suggestions(user, by, length, &[]);
                    list.map_err(|_| study::Error::UnknownUser(user.to_string()))
                };
                let found = match self.user.iter().map(list).try_collect::<_, Vec<_>, _>()? {
                    chosen if chosen.is_empty() => Either::Left(query.all_suggestions(by, length)?),
                    chosen => Either::Right(chosen.into_iter()),
                };
                lists::print_users(found.map(|list| query.record(Body::User(list))), format)?;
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
        settings.learn = Some(match settings.learn.unwrap_or(settings.judge) {
            _ if !trains => Sampling::Share(0.0),
            Sampling::Auto => Sampling::for_training(log.length().unwrap_or(0)),
            share => share,
        });
        settings.judge = Sampling::Share(0.0);
        let mut engine = Engine::new(settings)?;
        engine.set_clock(SystemTime::now().into());
        let progress = output::progress(log.length(), "events");
        std::thread::scope(|scope| {
            read_ahead(log, scope).try_for_each(|batch| {
                engine.apply(&batch?)?;
                progress.set_position(engine.events());
                anyhow::Ok(())
            })
        })?;
        progress.finish_and_clear();
        if trains {
            tracing::info!("learned from {} links", engine.training_steps());
        }
        Ok(engine)
    }
}
