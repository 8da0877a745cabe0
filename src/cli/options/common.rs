//! The options that every subcommand takes: how to read, and where to write.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::values;
use crate::data::Missing;
use crate::input::{DecimalMark, ReadOptions};
use crate::limits;

#[derive(Args, Serialize)]
pub struct Common {
    /// The CSV, Parquet or workbook file; - or none reads CSV from standard input
    #[arg(help_heading = None::<&str>)]
    pub file: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub input: InputOptions,
    #[command(flatten)]
    #[serde(skip)]
    pub output: OutputOptions,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// Keep only these rows, as in "year > 75 and name != 'fiat'"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// What to do about missing cells in used columns
    #[arg(long, value_name = "POLICY", default_value = "drop", value_parser = values::one_of(Missing::ALL))]
    pub missing: Missing,
    /// Further spellings of a missing cell
    #[arg(
        long,
        value_name = "TOKENS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    na: Vec<String>,
    /// Values to keep, although they look like missing cells
    #[arg(
        long,
        value_name = "TOKENS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    not_na: Vec<String>,
    /// Shuffle rows although they look dependent
    #[arg(long)]
    pub independent: bool,
    /// The sheet of a workbook [default: its only one]
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    sheet: Option<String>,
    /// The mark between cells [default: from the file]
    #[arg(short, long, value_name = "CHAR", value_parser = values::delimiter)]
    delimiter: Option<char>,
    /// The decimal mark, . or , [default: from the file]
    #[arg(long, value_name = "CHAR", value_parser = values::decimal_mark)]
    decimal: Option<DecimalMark>,
    /// Lines above the header [default: from the file]
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// Rows in the header, of which the first holds the names [default: from the file]
    #[arg(long, value_name = "N", conflicts_with = "no_header", value_parser = values::whole(1..=limits::HEADER_ROWS))]
    header_rows: Option<usize>,
    /// The first line is data; the columns are c1, c2, ...
    #[arg(long)]
    no_header: bool,
    /// The file's encoding, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<String>,
    /// How dates are written, such as %d/%m/%Y [default: from the column]
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
}

impl InputOptions {
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter.map(|mark| mark as u8),
            decimal: self.decimal,
            skip_rows: self.skip_rows,
            no_header: self.no_header,
            encoding: self
                .encoding
                .as_ref()
                .and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes())),
            header_rows: self.header_rows,
            missing_tokens: self.na.clone(),
            kept_tokens: self.not_na.clone(),
            date_format: self.date_format.clone(),
            sheet: self.sheet.clone(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Markdown,
    Html,
}

impl Format {
    pub const EXTENSIONS: [(&str, Self); 7] = [
        ("txt", Self::Table),
        ("csv", Self::Csv),
        ("json", Self::Json),
        ("md", Self::Markdown),
        ("markdown", Self::Markdown),
        ("html", Self::Html),
        ("htm", Self::Html),
    ];

    pub fn extension(self) -> &'static str {
        let mut known = Self::EXTENSIONS.into_iter();
        known
            .find(|&(_, format)| format == self)
            .map_or("", |(extension, _)| extension)
    }

    pub fn is_for_people(self) -> bool {
        !matches!(self, Self::Csv | Self::Json)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// [default: by -o's extension; else table on a terminal, csv in a pipe]
    #[arg(long)]
    pub format: Option<Format>,
    /// The tables to give; CSV holds one
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub table: Vec<String>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    pub output: Option<PathBuf>,
    /// Write each table to a file in this folder
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Draw the result
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Draw the fits over the data, for one or two features
    #[arg(long, value_name = "FILE.svg")]
    pub plot_fit: Option<PathBuf>,
    /// One seed gives one result, whatever the threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Threads, or programs run at once [default: all cores]
    #[arg(short = 'j', long, value_name = "N", value_parser = values::whole(1..=limits::THREADS))]
    pub threads: Option<usize>,
    /// No notes or progress; warnings stay
    #[arg(short, long)]
    pub quiet: bool,
}

impl OutputOptions {
    /// The file of `-o`, unless that stands for standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output
            .as_deref()
            .filter(|path| path.as_os_str() != "-")
    }
}
