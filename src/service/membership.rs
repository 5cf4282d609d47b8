//! Joins the group once the replica has caught up, and claims the shards that it is dealt.

use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use super::Config;
use super::status::{NAP, Status};
use crate::kafka::{Catalog, Claim, Claimant, Error, Lease, Member, Outputs, Recall};

/// How often the lead says how far it has got, and the others ask.
const GOSSIP: Duration = Duration::from_secs(1);
/// To be fenced so often within so long means that two replicas have one name.
const FENCINGS: (usize, Duration) = (3, Duration::from_secs(30));
/// A replica that cannot read for so long leaves its shards to the others, if there are any.
const HINDERED: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(200);

/// What the cycles hear of the group.
pub enum News {
    Claim(Claim),
    /// Every shard that has been dealt so far has been claimed. The lease is the membership's.
    Settled(Lease),
}

pub fn keep(
    config: &Config,
    inputs: &[String],
    outputs: &Outputs,
    news: SyncSender<News>,
    status: &Status,
) -> Result<(), Error> {
    let (name, mut fenced) = (config.replica(), Vec::new());
    while await_end_of_input(status) {
        match attend(config, &name, inputs, outputs, &news, status) {
            // After an outage, a member's own stale request can do that too.
            Err(namesake @ Error::Namesake { .. }) if !status.is_stopping() => {
                fenced.retain(|at: &Instant| at.elapsed() < FENCINGS.1);
                fenced.push(Instant::now());
                if fenced.len() == FENCINGS.0 {
                    return Err(namesake);
                }
                tracing::warn!(name, "the group has a newer member of this name; joining again");
                status.update(|progress| progress.is_adrift = true);
            }
            Ok(()) if !status.is_stopping() => {
                tracing::warn!("leaving the group until reading goes on");
                status.update(|progress| progress.is_adrift = true);
                while status.progress().hindrance.is_some() && !status.is_stopping() {
                    thread::sleep(NAP);
                }
                // The rejects that the lead has published meanwhile must not be sent again.
                let Config { cluster, group, .. } = config;
                let catalog = &Catalog::new(cluster)?;
                if let Ok(found) =
                    (Recall { cluster, catalog, group, inputs, outputs }).predictions()
                {
                    status.update(|progress| progress.announced = found.front);
                }
            }
            outcome => return outcome,
        }
    }
    Ok(())
}

/// Returns false if the service stops first.
fn await_end_of_input(status: &Status) -> bool {
    let ends = status.progress().ends;
    while !status.is_stopping() {
        let progress = status.progress();
        if progress.has_caught_up && progress.applied.reach(&ends) {
            return true;
        }
        thread::sleep(NAP);
    }
    false
}

/// One membership, from joining until the service is done or hindered, or the group has ended it.
fn attend(
    Config { cluster, group, .. }: &Config,
    name: &str,
    inputs: &[String],
    outputs: &Outputs,
    news: &SyncSender<News>,
    status: &Status,
) -> Result<(), Error> {
    let (member, catalog) =
        (&Member::join(cluster, group, name, outputs)?, &Catalog::new(cluster)?);
    let recall = Recall { cluster, catalog, group, inputs, outputs };
    let has_seen_predictions = status.progress().has_predictions;
    let mut claimant = Claimant { member, recall, has_seen_predictions };
    let membership = Lease::default();
    let goes_on = || !membership.has_ended() && !status.is_stopping();
    // Claiming and asking both wait on the broker, and the group must be answered meanwhile.
    thread::scope(|scope| {
        let claims = scope.spawn(|| {
            claim(&mut claimant, &membership, news, status, goes_on).inspect_err(|_| status.stop())
        });
        scope.spawn(|| gossip(member, status, goes_on));
        let (mut outcome, mut last_unhindered) = (Ok(()), Instant::now());
        while outcome.is_ok() && !status.is_done() && last_unhindered.elapsed() < HINDERED {
            outcome = member.poll(NAP);
            if status.progress().hindrance.is_none() || member.is_alone() {
                last_unhindered = Instant::now();
            }
        }
        membership.end();
        status.progress().led.iter().for_each(|front| member.announce(front));
        // A commit's answer comes only by polling, and a claim that waits ends only with its leases.
        while !claims.is_finished() {
            member.end_leases();
            let _ = member.poll(NAP);
        }
        member.end_leases();
        claims.join().expect("it does not panic").and(outcome)
    })
}

fn claim(
    claimant: &mut Claimant,
    membership: &Lease,
    news: &SyncSender<News>,
    status: &Status,
    goes_on: impl Fn() -> bool,
) -> Result<(), Error> {
    let mut is_settled = false;
    while goes_on() {
        if is_settled && claimant.member.is_adrift() {
            is_settled = false;
            status.update(|progress| progress.is_adrift = true);
        }
        match claimant.member.lease().as_deref() {
            Some([]) if !is_settled => {
                is_settled = news.send(News::Settled(membership.clone())).is_ok()
            }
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

fn gossip(member: &Member, status: &Status, goes_on: impl Fn() -> bool) {
    let mut last = Instant::now();
    while goes_on() {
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
