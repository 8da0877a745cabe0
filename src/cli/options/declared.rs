//! This module turns the options that models declare into command-line arguments.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::values::{self, List};
use crate::model::{Domain, GivenOptions, ModelOption, OptionKind, model_options};

#[derive(Clone, Default, PartialEq)]
pub struct DeclaredOptions(pub GivenOptions);

fn parse(text: &str, domain: Domain) -> Result<List<f64>, String> {
    match domain {
        Domain::Whole { least, most } => Ok(values::wholes(least..=most)(text)?
            .into_iter()
            .map(|value| value as f64)
            .collect()),
        Domain::CountOrAll => values::counts_or_all(text),
        Domain::Fraction => values::fractions(text),
        Domain::Positive => values::positives(text),
        Domain::NotNegative => values::not_negatives(text),
    }
}

fn argument(option: &'static ModelOption) -> Arg {
    let argument = Arg::new(option.name).long(option.name).help(option.help);
    let argument = argument.aliases((option.name == "neighbors").then_some("neighbours"));
    match option.kind {
        OptionKind::Flag => argument.action(ArgAction::SetTrue),
        OptionKind::List { values, .. } => argument
            .value_name("LIST")
            .value_parser(move |text: &str| parse(text, values)),
    }
}

impl Args for DeclaredOptions {
    fn augment_args(command: Command) -> Command {
        command.args(model_options().into_iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for DeclaredOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |option: &'static ModelOption| {
            let values = match option.kind {
                OptionKind::Flag => matches.get_flag(option.name).then(Vec::new),
                OptionKind::List { .. } => matches.get_one::<List<f64>>(option.name).cloned(),
            };
            Some((option.name, values?))
        };
        Ok(Self(GivenOptions(
            model_options().into_iter().filter_map(given).collect(),
        )))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

fn count_as_json(count: f64) -> serde_json::Value {
    if count.is_finite() {
        (count as u64).into()
    } else {
        "all".into()
    }
}

impl Serialize for DeclaredOptions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for option in model_options() {
            let (key, Some(values)) = (option.name.replace('-', "_"), self.0.0.get(option.name))
            else {
                continue;
            };
            match option.kind {
                OptionKind::Flag => map.serialize_entry(&key, &true)?,
                OptionKind::List {
                    values: Domain::Whole { .. } | Domain::CountOrAll,
                    ..
                } => map.serialize_entry(
                    &key,
                    &values
                        .iter()
                        .map(|&value| count_as_json(value))
                        .collect::<Vec<_>>(),
                )?,
                OptionKind::List { .. } => map.serialize_entry(&key, values)?,
            }
        }
        map.end()
    }
}
