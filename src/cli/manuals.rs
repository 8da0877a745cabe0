//! This module generates man pages and shell completions from the options' definitions.

use std::io::Write;
use std::path::Path;

use super::emit::unless_reader_left;
use crate::error::{Error, Result};
use crate::files::{Destination, write_error};

pub fn print_completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "resamp", &mut script);
    unless_reader_left(std::io::stdout().write_all(&script))
        .map_err(|source| Error::io("write to standard output", &source))
}

pub fn write_man_pages(folder: &Path, command: clap::Command) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|source| write_error(folder, &source))?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for page in [&command].into_iter().chain(command.get_subcommands()) {
        let page = clap_mangen::Man::new(page.clone())
            .source(concat!("resamp ", env!("CARGO_PKG_VERSION")));
        let path = folder.join(page.get_filename());
        let staged = Destination::of(&path)
            .and_then(|destination| destination.write(|out| page.render(out)));
        staged
            .map_err(|source| write_error(&path, &source))?
            .commit()?;
    }
    Ok(())
}
