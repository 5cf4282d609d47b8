//! Holds a fifth of a graph's links out, and sees which measure finds them.

use linkcast::Measure;
use linkcast::generate::Network;
use linkcast::record::Ranking;
use linkcast::study::{Dataset, Experiment, Method};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dataset: Dataset = Network::new(0, 0.0).take(5000).collect();
    let mut experiment = Experiment::default();
    experiment.methods =
        [Measure::Cn, Measure::Ra, Measure::Katz].map(|it| Method::new(Ranking::By(it))).into();
    experiment.repeats = 3;

    for finding in dataset.evaluate(&experiment, || {})? {
        let auc = finding.evaluation.auc.unwrap_or(f64::NAN);
        println!("{}: AUC {auc:.3}", finding.method.ranking);
    }
    Ok(())
}
