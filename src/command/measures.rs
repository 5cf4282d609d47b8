//! The flags and the help that come from the library's lists of measures and their settings.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use itertools::Itertools;

use crate::record::Ranking;
use crate::{GraphKind, Measure, Parameter, Parameters, Reach};

/// One flag for each parameter. If it `SWEEPS`, each takes a list, and this holds every combination.
pub struct ParameterFlags<const SWEEPS: bool>(pub Vec<Parameters>);

impl<const SWEEPS: bool> Args for ParameterFlags<SWEEPS> {
    fn augment_args(command: Command) -> Command {
        command.args(Parameter::ALL.iter().map(|it| {
            let flag = Arg::new(it.name)
                .long(it.name)
                .help(it.help)
                .help_heading("Measures' own settings");
            let flag = flag
                .value_parser(clap::value_parser!(f64))
                .default_value(it.of(Parameters::default()).to_string());
            match SWEEPS {
                true => flag.value_name("X,...").value_delimiter(',').action(ArgAction::Append),
                false => flag.value_name("X"),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const SWEEPS: bool> FromArgMatches for ParameterFlags<SWEEPS> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values =
            Parameter::ALL.iter().map(|it| matches.get_many::<f64>(it.name).unwrap_or_default());
        let combinations = values.multi_cartesian_product().map(|values| {
            let mut parameters = Parameters::default();
            Parameter::ALL
                .iter()
                .zip(values)
                .for_each(|(it, &value)| *(it.field)(&mut parameters) = value);
            parameters
        });
        Ok(ParameterFlags(combinations.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// The measures that a study compares unless it is told otherwise.
pub fn usual(kind: GraphKind) -> Vec<Ranking> {
    let measures = match kind {
        GraphKind::Bipartite => &[Measure::L3, Measure::Rp3][..],
        _ => &Measure::TRACKED,
    };
    measures.iter().copied().map(Ranking::By).collect()
}

/// The measures that reach so far, one a line.
pub fn help(reach: Reach) -> String {
    let lines = Measure::reaching(reach).map(|it| format!("\n  {it:<16}{}", it.summary()));
    format!("Measures, where a node's degree is its number of links:{}", lines.format(""))
}
