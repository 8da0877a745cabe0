//! This module guesses which files a command line names. No such guess can be complete.

use std::path::{Path, PathBuf};

/// Yields the words and quoted phrases of a command, less those that it redirects its output into.
pub fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command
        .split(|c: char| c.is_whitespace() || "'\";|&<()".contains(c))
        .filter(|word| !word.is_empty());
    let mut follows_redirection = false;
    let inputs =
        words.filter(move |word| !std::mem::replace(&mut follows_redirection, word.ends_with('>')));
    inputs.chain(
        command
            .split(['\'', '"'])
            .skip(1)
            .step_by(2)
            .filter(|text| text.contains(' ')),
    )
}

/// Returns the files that the command's words name, whether as they stand, in the home folder, in a folder that is
/// named too, or on the `PATH`.
pub fn possible_scripts(command: &str) -> Vec<PathBuf> {
    let expanded = |word: &str| {
        let in_home = ["~/", "$HOME/", "${HOME}/"]
            .into_iter()
            .find_map(|home| word.strip_prefix(home));
        in_home
            .zip(std::env::home_dir())
            .map_or_else(|| word.into(), |(rest, home)| home.join(rest))
    };
    let named: Vec<PathBuf> = words(command).map(expanded).collect();
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend(
        named
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(".")])
            .filter(|path| path.is_dir())
            .map(PathBuf::from),
    );
    let paths = folders
        .iter()
        .flat_map(|folder| named.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.is_file()).collect()
}
