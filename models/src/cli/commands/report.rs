//! `corogate report`

use std::path::{Path, PathBuf};

use super::input;
use crate::cli::exit::{Error, Outcome};
use crate::cli::output::results::{Results, Shard};
use crate::cli::output::{Output, text};

const MAX_FILE_BYTES: usize = 64 << 20;

const EXAMPLES: &str = "\
Examples:
  corogate check --shard 1/2 --json > shard-1.json
  corogate check --shard 2/2 --json > shard-2.json
  corogate report shard-*.json --junit junit.xml

The exit code is that of the whole plan, as from `corogate check`. It is 2 if a
shard is missing, given twice or from another plan.";

/// Merge the JSON of every shard into one verdict
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// What `corogate check --shard I/N --json` printed
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

struct Part<'a> {
    path: &'a Path,
    shard: Shard,
    results: Results,
}

pub(super) fn run(args: &Args) -> Outcome {
    let parts = args.files.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    check_shards(&parts)?;
    let results = merged(parts)?;
    args.output.prepare(&args.files)?;
    args.output.say(&text::heading(&results, results.checks.len()));
    let mut previous = None;
    for entry in &results.checks {
        args.output.say(&text::row(entry, previous.replace(entry)));
    }
    args.output.finish(&results, &[])
}

fn read(path: &Path) -> Result<Part<'_>, Error> {
    let results = match Results::from_json(&input::text(path, MAX_FILE_BYTES)?) {
        Err(cause) if cause.is_eof() => {
            Err("it is empty or truncated; did that shard's job run to its end?".to_owned())
        }
        read => read.map_err(|cause| format!("not from `corogate check --json`: {cause}")),
    };
    let results = results.map_err(|cause| Error::in_file(path, format!("{cause:.400}")))?;
    let shard = results.shard.unwrap_or(Shard::WHOLE);
    if !shard.is_valid() {
        return Err(Error::in_file(path, format!("there is no shard {shard}")));
    }
    Ok(Part { path, shard, results })
}

fn check_shards(parts: &[Part<'_>]) -> Result<(), Error> {
    let first = &parts[0];
    let mut files = vec![None; first.shard.count];
    for Part { path, shard, results } in parts {
        let other = first.path.display();
        if results.plan != first.results.plan {
            let cause = "their options or their versions of the code differ";
            return Err(Error::in_file(
                path,
                format!("it is from another plan than {other}: {cause}"),
            ));
        }
        if shard.count != first.shard.count {
            let cause = format!("it is shard {shard}, but {other} is shard {}", first.shard);
            return Err(Error::in_file(path, cause));
        }
        if let Some(twin) = files[shard.index - 1].replace(*path) {
            let twin = twin.display();
            return Err(Error::in_file(
                path,
                format!("shard {shard} is given twice: also as {twin}"),
            ));
        }
    }
    let missing = (1..).zip(&files).filter(|(_, file)| file.is_none());
    let missing: Vec<_> =
        missing.map(|(index, _)| Shard { index, ..first.shard }.to_string()).collect();
    match &missing[..] {
        [] => Ok(()),
        [shard] => Err(Error(format!("shard {shard} is missing, so there is no verdict"))),
        _ => {
            Err(Error(format!("shards {} are missing, so there is no verdict", missing.join(", "))))
        }
    }
}

fn merged(mut parts: Vec<Part<'_>>) -> Result<Results, Error> {
    parts.sort_by_key(|part| part.shard.index);
    let parts = parts.into_iter().map(|part| part.results);
    let whole = parts.reduce(|mut whole, part| {
        whole.checks.extend(part.checks);
        // Shards run side by side.
        whole.seconds = whole.seconds.max(part.seconds);
        whole.stopped_by = whole.stopped_by.or(part.stopped_by);
        whole
    });
    let mut whole = Results { shard: None, ..whole.expect("a file is required") };
    whole.checks.sort_by_key(|entry| entry.index);
    if !whole.checks.iter().map(|entry| entry.index).eq(0..whole.plan.checks) {
        let count = whole.plan.checks;
        return Err(Error(format!(
            "these files do not hold each of the plan's {count} checks once"
        )));
    }
    Ok(whole)
}
