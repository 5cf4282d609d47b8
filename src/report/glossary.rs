//! What each ranking and figure is called, and what it means, in words for a newcomer.

use serde::Serialize;

use crate::record::Ranking;

/// A name from the records, with its explanation.
#[derive(Clone, Copy, Serialize)]
pub struct Term {
    pub name: &'static str,
    pub title: &'static str,
    pub meaning: &'static str,
}

macro_rules! terms {
    ($($name:literal $title:literal $meaning:literal;)*) => {
        &[$(Term { name: $name, title: $title, meaning: $meaning }),*]
    };
}

/// The figures of a `quality` record, the most telling first.
pub const QUALITY: &[Term] = terms! {
    "hits_at_10" "Hits at 10" "The share of new links that were among the user's ten best suggestions just before. It is closest to what users see, so go by this one.";
    "hits_with_cold" "Hits at 10, all links" "The same share, with newcomers' first links counted too. Most rankings miss all of those.";
    "mrr" "Mean reciprocal rank" "The mean of 1 divided by the new link's place in the user's list. It is 1 if the link always came first.";
    "auc" "AUC" "The chance that the new link outscored a random other candidate. A guess gets 0.5. Most candidates are easy to rule out, so it flatters every ranking.";
    "hard_auc" "Hard AUC" "The same chance, among only those who have a common neighbour with the user.";
    "precision" "Precision of the top list" "The share of the whole graph's likeliest pairs that had become links one horizon later.";
    "top_auc" "AUC within the top list" "The chance that a pair of that list which came true outscored one which did not.";
};

/// The columns of a table of evaluations.
pub const EVALUATION: &[Term] = terms! {
    "train" "Training share" "The share of links that were kept. The others were held out, and had to be found.";
    "auc" "AUC" "The chance that a held-out link outscores a random unlinked pair. A guess gets 0.5.";
    "top_auc" "AUC within the list" "The chance that a right prediction in the list outscores a wrong one.";
    "precision" "Precision" "The share of the list that is right. The list has a place for each held-out link, and an empty place counts as wrong. Go by this one.";
    "lift" "Lift" "How many times higher that precision is than a random guess's.";
    "listed" "Pairs listed" "How many places were filled. A measure lists only pairs that it can score.";
};

/// The figures of a whole graph.
pub const GRAPH: &[Term] = terms! {
    "nodes" "Nodes" "The users and items that have a link.";
    "edges" "Links" "Each direction of a follow counts.";
    "self_loops" "Self-loops" "Events that linked a user to themselves, and were ignored.";
    "mean_degree" "Mean degree" "A node's degree is its number of links.";
    "max_degree" "Highest degree" "That of the largest hub.";
    "components" "Components" "The parts of the graph that no link joins.";
    "largest_component" "Largest component" "The nodes in it.";
    "diameter" "Diameter" "The longest of the shortest paths in the largest component.";
    "diameter_at_most" "Diameter at most" "The search was cut short, so the diameter may be as high as this.";
    "clustering" "Clustering" "The share of pairs of a node's neighbours that are linked, on average.";
    "alpha_g" "Power-law exponent α_g" "How fast nodes get rarer as the degree rises. The lower it is, the more links the hubs hold. The measure la uses it.";
    "threshold" "Hub threshold T" "A node with this degree or more counts as a hub. The measure midt leaves hubs out.";
    "power_law_alpha" "Fitted exponent" "That of the power law which fits the higher degrees best.";
    "power_law_x_min" "Fitted from degree" "The degree from which that fit holds.";
    "power_law_ks" "Distance from the fit" "The Kolmogorov-Smirnov distance, where 0 is a perfect fit.";
};

pub fn find(terms: &[Term], name: &str) -> Option<Term> {
    terms.iter().find(|term| term.name == name).copied()
}

/// A ranking's title, and what it ranks by.
pub fn of_ranking(ranking: Ranking) -> [&'static str; 2] {
    match ranking {
        Ranking::By(measure) => [measure.title(), measure.meaning()],
        Ranking::TwoPhase(_) => [
            "Two phases",
            "adds the first measure's best pairs to the graph, then ranks by the second",
        ],
        Ranking::Learned => [
            "Learned model",
            "a neural network that trains on each new link, and weighs paths and recent activity",
        ],
        Ranking::Degree => ["Most links", "a baseline that suggests whoever has the most links"],
        Ranking::Recency => ["Last active", "a baseline that suggests whoever was active last"],
        Ranking::Aged => {
            ["Learned, read later", "the model's lists when they were made a while before the link"]
        }
        Ranking::Published => {
            ["Published lists", "the lists that were in the Kafka topic when the link came"]
        }
        Ranking::Newcomers => {
            ["Learned, for newcomers", "the model on the first links of users who had none"]
        }
        Ranking::Off => ["Holdout", "users who get no suggestions, for comparison"],
    }
}

/// Such as `Resource allocation (ra)`. The `code` may name settings too.
pub fn label(ranking: Ranking, code: impl std::fmt::Display) -> String {
    format!("{} ({code})", of_ranking(ranking)[0])
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::record::Figures;

    #[test]
    fn each_figure_of_a_quality_record_is_explained() {
        let explained = super::QUALITY.iter().map(|term| term.name);
        itertools::assert_equal(explained.sorted(), Figures::NAMES.into_iter().sorted());
    }
}
