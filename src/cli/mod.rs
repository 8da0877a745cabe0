//! The command line: options in, tables out. Only this layer prints.

mod biasvar;
mod bootstrap;
mod complexity;
mod counts;
mod emit;
mod job;
mod manuals;
mod options;
mod permute;
mod predict;
mod simulate;
mod split;
mod statistics;
mod validate;

use anyhow::Context;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{Error, Result};
use crate::model::{MODELS, ModelOption, model_options};
use crate::present::Report;
use job::Job;
use options::Common;

/// Cross-validation, the bootstrap, permutation tests and the bias-variance trade-off on CSV files
#[derive(Parser)]
#[command(name = "resamp", version, max_term_width = 110, after_help = include_str!("examples/resamp.txt"))]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// How large is this model's error on new data?
    #[command(after_help = include_str!("examples/cv.txt"))]
    Cv(validate::Validate),
    /// The same, leaving out one row or group at a time
    #[command(after_help = include_str!("examples/loocv.txt"))]
    Loocv(validate::Validate),
    /// Which polynomial degree?
    #[command(after_help = include_str!("examples/select-degree.txt"))]
    SelectDegree(validate::SelectDegree),
    /// Which of these models, settings or feature sets?
    #[command(after_help = include_str!("examples/select.txt"))]
    Select(validate::Select),
    /// Fit one model, and predict new rows
    #[command(after_help = include_str!("examples/predict.txt"))]
    Predict(predict::Predict),
    /// How uncertain is this statistic or coefficient?
    #[command(after_help = include_str!("examples/bootstrap.txt"))]
    Bootstrap(bootstrap::Bootstrap),
    /// How surprising is this result, if nothing is going on?
    #[command(after_help = include_str!("examples/permute.txt"))]
    Permute(permute::Permute),
    /// How much of the error is bias, variance and noise?
    #[command(after_help = include_str!("examples/biasvar.txt"))]
    Biasvar(biasvar::Biasvar),
    /// How flexible is this model: degrees of freedom, VC dimension?
    #[command(after_help = include_str!("examples/complexity.txt"))]
    Complexity(complexity::Complexity),
    /// Draw data, or a statistic's true spread, from a known population
    #[command(after_help = include_str!("examples/simulate.txt"))]
    Simulate(simulate::Simulate),
    /// Write the same folds as files for other tools
    #[command(after_help = include_str!("examples/split.txt"))]
    Split(split::Split),
    /// Print shell completions
    #[command(after_help = include_str!("examples/completions.txt"))]
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(after_help = include_str!("examples/man.txt"))]
    Man { dir: std::path::PathBuf },
}

/// What a subcommand that reads or draws data does.
trait Run: serde::Serialize + Sync {
    fn common(&self) -> &Common;

    fn run(&self, job: &mut Job) -> Result<Report>;
}

/// Options that subcommands share are hidden where they have no use. Given anyway, they get an error that says why.
fn command() -> clap::Command {
    const UNUSED: &[(&str, &[&str])] = &[
        ("permute", &["bootstrap", "plot_fit"]),
        ("cv", &["loo"]),
        ("predict", &["alt", "independent", "plot", "plot_fit"]),
        (
            "loocv",
            &[
                "loo",
                "folds",
                "repeats",
                "holdout",
                "strata",
                "time",
                "gap",
                "window",
                "fold_column",
                "bootstrap",
                "replicates",
            ],
        ),
        ("split", &["bootstrap", "replicates", "plot_fit"]),
        (
            "bootstrap",
            &[
                "alt",
                "screen",
                "forward",
                "command",
                "param",
                "timeout",
                "work_dir",
                "trust_work_dir",
            ],
        ),
        (
            "simulate",
            &[
                "file",
                "delimiter",
                "decimal",
                "skip_rows",
                "no_header",
                "header_rows",
                "sheet",
                "not_na",
                "encoding",
                "na",
                "missing",
                "date_format",
                "independent",
                "plot_fit",
            ],
        ),
    ];
    Cli::command()
        .mut_subcommand("permute", permute::reword)
        .mut_subcommands(|verb| {
            let unused = UNUSED
                .iter()
                .find(|(name, _)| *name == verb.get_name())
                .map_or(&[][..], |(_, unused)| unused);
            let mut unused = unused.to_vec();
            if verb.get_name() == "bootstrap" {
                let is_of_use = |option: &ModelOption| {
                    MODELS
                        .iter()
                        .any(|model| model.has_coefficients() && model.takes(option))
                };
                unused.extend(
                    model_options()
                        .into_iter()
                        .filter(|option| !is_of_use(option))
                        .map(|option| option.name),
                );
            }
            verb.allow_negative_numbers(true).mut_args(|option| {
                if unused.contains(&option.get_id().as_str()) {
                    option.hide(true)
                } else {
                    option
                }
            })
        })
}

pub fn run() -> anyhow::Result<()> {
    let matches = match command().try_get_matches() {
        Ok(matches) => matches,
        Err(error)
            if !error.use_stderr()
                || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            error.exit()
        }
        Err(error) => return Err(in_one_line(&error).into()),
    };
    let name = matches.subcommand_name().unwrap_or_default();
    match Cli::from_arg_matches(&matches)
        .map_err(|error| in_one_line(&error))?
        .verb
    {
        Verb::Cv(verb) => perform(name, &verb),
        Verb::Loocv(verb) => perform(name, &validate::LeaveOneOut(verb)),
        Verb::SelectDegree(verb) => perform(name, &verb),
        Verb::Select(verb) => perform(name, &verb),
        Verb::Predict(verb) => perform(name, &verb),
        Verb::Bootstrap(verb) => perform(name, &verb),
        Verb::Permute(verb) => perform(name, &verb),
        Verb::Biasvar(verb) => perform(name, &verb),
        Verb::Complexity(verb) => perform(name, &verb),
        Verb::Simulate(verb) => perform(name, &verb),
        Verb::Split(verb) => perform(name, &verb),
        Verb::Completions { shell } => Ok(manuals::print_completions(shell, command())?),
        Verb::Man { dir } => Ok(manuals::write_man_pages(&dir, command())?),
    }
}

fn perform(name: &str, verb: &impl Run) -> anyhow::Result<()> {
    let common = verb.common();
    let threads = common
        .output
        .threads
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    // SAFETY: no other thread exists yet. Polars sizes its own pool by this variable.
    unsafe { std::env::set_var("POLARS_MAX_THREADS", threads.to_string()) };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(16 << 20)
        .use_current_thread();
    pool.build_global()
        .with_context(|| format!("cannot start {threads} threads, so lower -j"))?;
    let progress = crate::parallel::Progress::default();
    let mut job = Job::new(name, common, &progress);
    let report = job::with_progress_bar(&progress, common.output.quiet, || verb.run(&mut job));
    Ok(emit::emit(job, report, serde_json::to_value(verb)?)?)
}

/// clap's message and its tips, without the usage that follows them.
fn in_one_line(error: &clap::Error) -> Error {
    let text = error.to_string();
    let lines = text.lines().map(str::trim).take_while(|line| {
        !line.starts_with("Usage:") && !line.starts_with("For more information")
    });
    let lines: Vec<&str> = lines
        .filter(|line| !line.is_empty() && !line.starts_with("tip: to pass"))
        .collect();
    let cause = lines
        .join(" ")
        .replacen("error: ", "", 1)
        .replace(" tip: ", "; ");
    Error::usage(cause, "see --help")
}
