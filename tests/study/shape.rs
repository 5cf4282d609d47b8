//! A graph's stats are what their definitions give.

use fastrand::Rng;
use itertools::Itertools;
use linkcast::Parameters;
use linkcast::record::{Body, Profile};
use linkcast::study::Dataset;

use crate::twin::{Twin, close, dataset, links};

fn profile(dataset: &Dataset, against: Option<&Dataset>) -> Profile {
    let Body::Profile(profile) = dataset.stats(Parameters::default(), against).unwrap().body else {
        panic!("no profile")
    };
    *profile
}

#[test]
fn components_diameter_and_clustering_match_their_definitions() {
    for seed in 0..40 {
        let links = links(&mut Rng::with_seed(seed), 50, 25 + 3 * seed as usize);
        let (twin, found) = (Twin::new(50, &links), profile(&dataset(&links), None));
        let (users, far) = (twin.users(), twin.distances());
        let components = users
            .iter()
            .map(|&a| twin.all().filter(|&b| far[a][b].is_finite()).collect_vec())
            .unique()
            .collect_vec();
        let largest = components.iter().max_by_key(|it| it.len()).unwrap();
        let diameter = largest.iter().array_combinations().map(|[&a, &b]| far[a][b] as u32).max();
        assert_eq!((found.components, found.largest_component), (components.len(), largest.len()));
        assert_eq!((found.diameter, found.diameter_at_most), (diameter, diameter));
        let coefficient = |&user: &usize| {
            let wedges = twin.friends(user).array_combinations().collect_vec();
            wedges.iter().filter(|&&[a, b]| twin.is_linked(a, b)).count() as f64
                / wedges.len().max(1) as f64
        };
        assert!(close(
            found.clustering.unwrap(),
            users.iter().map(coefficient).sum::<f64>() / users.len() as f64,
            1e-12
        ));
    }
}

#[test]
fn the_power_law_is_the_likeliest_for_its_tail_and_no_tail_fits_better() {
    let found = profile(&dataset(&links(&mut Rng::with_seed(1), 400, 1200)), None);
    let degrees = &found.stats.degrees;
    // Past 3,000 the sum is as good as its integral.
    let mass = |alpha: f64, from: u32| {
        (from..3000).map(|it| f64::from(it).powf(-alpha)).sum::<f64>()
            + 2999.5f64.powf(1.0 - alpha) / (alpha - 1.0)
    };
    let fits = (0..degrees.len() - 1).map(|first| {
        let tail = degrees[first..]
            .iter()
            .flat_map(|&(degree, users)| vec![degree; users as usize])
            .collect_vec();
        let likelihood = |alpha: f64| {
            tail.iter().map(|&it| -alpha * f64::from(it).ln()).sum::<f64>()
                - tail.len() as f64 * mass(alpha, tail[0]).ln()
        };
        let alpha = (110..700)
            .map(|it| f64::from(it) / 100.0)
            .map(|it| (it, likelihood(it)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap()
            .0;
        let gap = |x: u32| {
            (tail.iter().filter(|&&it| it >= x).count() as f64 / tail.len() as f64
                - mass(alpha, x) / mass(alpha, tail[0]))
            .abs()
        };
        (tail[0], alpha, (tail[0]..=tail[tail.len() - 1] + 1).map(gap).fold(0.0, f64::max))
    });
    let ((x_min, alpha, ks), fit) =
        (fits.min_by(|a, b| a.2.total_cmp(&b.2)).unwrap(), found.power_law.unwrap());
    assert!(
        fit.x_min == x_min && (fit.alpha - alpha).abs() < 0.006 && (fit.ks - ks).abs() < 0.002,
        "{fit:?}"
    );
}

#[test]
fn the_divergence_gives_half_a_user_to_each_degree_that_the_other_graph_lacks() {
    let (path, star) = (dataset(&[[0, 1], [1, 2], [2, 3]]), dataset(&[[0, 1], [0, 2], [0, 3]]));
    assert_eq!(profile(&path, Some(&path)).kl, Some(0.0));
    let wanted = 0.5 * (0.5f64 / (3.0 / 4.5)).ln() + 0.5 * (0.5f64 / (0.5 / 4.5)).ln();
    assert!(close(profile(&path, Some(&star)).kl.unwrap(), wanted, 1e-12));
}
