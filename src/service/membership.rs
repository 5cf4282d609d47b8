//! Joins the group once the replica has caught up, and claims the shards that it is dealt.

use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use super::Config;
use super::status::{NAP, Status};
use crate::kafka::{Catalog, Claim, Claimant, Error, Lease, Member, Outputs, Recall};

/// How often the lead says how far it has got, and the others ask.
const GOSSIP: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(200);

/// What the cycles hear of the group.
pub enum News {
    Claim(Claim),
    /// Every shard that has been dealt so far has been claimed.
    Settled,
}

pub fn keep(
    config: &Config,
    inputs: &[String],
    outputs: &Outputs,
    news: SyncSender<News>,
    status: &Status,
) -> Result<(), Error> {
    let Config { cluster, group, .. } = config;
    while !status.progress().has_caught_up {
        if status.is_stopping() {
            return Ok(());
        }
        thread::sleep(NAP);
    }
    let (member, catalog) =
        (&Member::join(cluster, group, &config.replica(), outputs)?, &Catalog::new(cluster)?);
    let claimant = Claimant { member, recall: Recall { cluster, catalog, group, inputs, outputs } };
    // Claiming and asking both wait on the broker, and the group must be answered meanwhile.
    thread::scope(|scope| {
        let claims = scope.spawn(|| {
            let _stop = status.stop_on_drop();
            claim(&claimant, news, status)
        });
        scope.spawn(|| gossip(member, status));
        let mut outcome = Ok(());
        while outcome.is_ok() && !status.is_done() {
            outcome = member.poll(NAP);
        }
        status.stop();
        status.progress().led.iter().for_each(|front| member.announce(front));
        // A commit's answer comes only by polling.
        while !claims.is_finished() {
            let _ = member.poll(NAP);
        }
        outcome.and(claims.join().expect("it does not panic"))
    })
}

fn claim(claimant: &Claimant, news: SyncSender<News>, status: &Status) -> Result<(), Error> {
    let mut is_settled = false;
    while !status.is_stopping() {
        match claimant.member.lease().as_deref() {
            Some([]) if !is_settled => is_settled = news.send(News::Settled).is_ok(),
            None | Some([]) => thread::sleep(NAP),
            Some(leases) => {
                let mut taken = Vec::new();
                let take = |claim: Claim| {
                    taken.extend(claim.pens.iter().map(|pen| pen.shard));
                    news.send(News::Claim(claim)).is_ok()
                };
                match claimant.claim(leases, take) {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) if error.may_pass() => {
                        tracing::warn!("cannot claim shards: {error}; still trying")
                    }
                    Err(error) => return Err(error),
                }
                leases
                    .iter()
                    .filter(|it| !taken.contains(&it.0))
                    .map(|it| &it.1)
                    .for_each(Lease::end);
                thread::sleep(RETRY);
            }
        }
    }
    Ok(())
}

fn gossip(member: &Member, status: &Status) {
    let mut last = Instant::now();
    while !status.is_stopping() {
        thread::sleep(NAP);
        if last.elapsed() < GOSSIP {
            continue;
        }
        let progress = status.progress();
        match &progress.led {
            _ if progress.trouble.is_some() => {}
            Some(front) => member.announce(front),
            None if progress.rejects_delivered < progress.rejects_read => {
                let announced = member.announced(&progress.ends);
                status.update(|progress| progress.announced = announced);
            }
            None => {}
        }
        last = Instant::now();
    }
}
