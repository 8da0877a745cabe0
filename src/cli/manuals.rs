//! Man pages and shell completions, made from the options' definitions.

use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};
use crate::files::{Staged, write_error};

pub fn print_completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "resamp", &mut script);
    std::io::stdout().write_all(&script).map_err(|source| Error::io("write to standard output", &source))
}

pub fn write_man_pages(folder: &Path, command: clap::Command) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|source| write_error(folder, &source))?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for page in [&command].into_iter().chain(command.get_subcommands()) {
        let page = clap_mangen::Man::new(page.clone()).source(concat!("resamp ", env!("CARGO_PKG_VERSION")));
        Staged::write(&folder.join(page.get_filename()), |out| page.render(out))?.commit()?;
    }
    Ok(())
}
