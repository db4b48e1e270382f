//! The `run`, `fuzz` and `shrink` commands, without the parsing of their arguments.
//!
//! ```no_run
//! use corogate_seq::command::Session;
//!
//! let (mut out, mut err) = (std::io::stdout(), std::io::stderr());
//! let status = Session::new(&mut out, &mut err).run(&["idea.seq"])?;
//! std::process::exit(status.code().into());
//! # Ok::<(), std::io::Error>(())
//! ```

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use corogate_engine::budget::Budget;
use corogate_spec::Refusal;

use crate::files::{self, shell_word};
use crate::fuzz::{Campaign, Generator, Progress, script_of_input, search, shrink, shrink_briefly};
use crate::lang::{InputError, Line, Script, Words, decode, lines, printable, read_bytes};
use crate::play::{CoreSide, Failure, MakeCore, Player, play};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing was found.
    Passed,
    /// A result or a state differs.
    Failed,
    /// A file could not be read, parsed or written.
    BadInput,
    /// It was stopped, or the time ran out before the runs that were asked for.
    CutShort,
}

impl Status {
    /// The exit code: 0, 1, 2 or 3.
    pub fn code(self) -> u8 {
        self as u8
    }
}

/// Where the commands write, and which core they test. A command's `Err` is a failed write to one
/// of the two streams.
pub struct Session<'a> {
    /// Results and findings.
    pub out: &'a mut dyn Write,
    /// Errors in the input, and progress.
    pub err: &'a mut dyn Write,
    /// Makes the core.
    pub core: MakeCore<'a>,
    /// The command that replays a finding, up to the file's name.
    pub replay: &'a str,
    /// Ends a campaign or a shrink early, as after Ctrl-C.
    pub budget: Arc<Budget>,
}

impl<'a> Session<'a> {
    /// A session on the core as it ships.
    pub fn new(out: &'a mut dyn Write, err: &'a mut dyn Write) -> Self {
        Self { out, err, core: &CoreSide::shipped, replay: "corogate run", budget: Arc::default() }
    }

    /// Plays each file, and prints the results that are not written in it. The status is the worst.
    pub fn run(&mut self, files: &[impl AsRef<Path>]) -> io::Result<Status> {
        files
            .iter()
            .try_fold(Status::Passed, |worst, file| Ok(worst.max(self.run_file(file.as_ref())?)))
    }

    fn run_file(&mut self, path: &Path) -> io::Result<Status> {
        let script = match Script::read(path) {
            Ok(script) => script,
            Err(error) => return self.bad_input(error, path),
        };
        let mut player = Player::new((self.core)(&script.fitted_settings()));
        let mut out = BufWriter::new(&mut *self.out);
        let mut failure = None;
        // The latest line that found its table full, which explains a name that is missing later.
        let mut full_table = None;
        for line in &script.lines {
            let played = player.line(line);
            let is_made = !matches!(played, Err(Failure::Input(_)));
            let is_full = is_made && player.refusal().is_some_and(Refusal::is_about_capacity);
            let hint = if is_full { script.settings.capacity_hint(line.call) } else { None };
            if let Some(hint) = &hint {
                full_table = Some(format!("line {} found no free slot: {hint}", line.number));
            }
            match played {
                Ok(_) if line.expected.is_some() => {}
                Ok(reply) => {
                    write!(out, "{}", Line::new(line.number, line.call, Some(reply.into())))?;
                    match (player.refusal(), hint) {
                        (Some(reason), Some(hint)) => writeln!(out, "  # {reason}: {hint}")?,
                        (Some(reason), None) => writeln!(out, "  # {reason}")?,
                        (None, _) => writeln!(out)?,
                    }
                }
                Err(stopped) => {
                    failure = Some(stopped);
                    break;
                }
            }
        }
        out.flush()?;
        drop(out);
        match failure {
            None => writeln!(self.out, "# {}: ok, {}", shown(path), calls(&script))
                .map(|()| Status::Passed),
            Some(Failure::Input(mut error)) => {
                if let Some(full_table) = full_table {
                    error.message += &format!("; {full_table}");
                }
                self.bad_input(error, path)
            }
            Some(mismatch) => {
                writeln!(self.out, "{}:{mismatch}", shown(path))?;
                if let Some(full_table) = full_table {
                    writeln!(self.out, "  {full_table}")?;
                }
                Ok(Status::Failed)
            }
        }
    }

    /// Fuzzes with a progress line each second, and saves a finding in `folder`.
    pub fn fuzz(&mut self, campaign: &Campaign, folder: &Path) -> io::Result<Status> {
        let seed = campaign.seed;
        writeln!(self.out, "fuzzing with seed {seed}")?;
        // A progress line that cannot be written is no reason to lose the run.
        let show = |progress| _ = writeln!(self.err, "{}", totals(progress));
        let (outcome, coverage) = search(campaign, self.core, &self.budget, show);
        writeln!(self.out, "{}", totals(outcome.progress))?;
        if let Some((run, script)) = outcome.failure {
            writeln!(self.out, "run {run} diverged at call {}", script.lines.len())?;
            return self.save(&shrink_briefly(script, self.core), folder, &format!("fuzz-{seed}"));
        }
        if self.budget.stopped().is_none() {
            writeln!(self.out, "{coverage}")?;
        }
        if let Some(why) = campaign.shortfall(outcome.progress, &self.budget, "run") {
            return writeln!(self.out, "incomplete: {why}").map(|()| Status::CutShort);
        }
        writeln!(self.out, "no divergence in these samples").map(|()| Status::Passed)
    }

    /// Shrinks a failing `.seq` file, or a raw input of the `gate` or `executor` fuzz target, and
    /// saves the result in `folder`. A file that does not fail gives [`Status::Passed`].
    pub fn shrink(&mut self, path: &Path, folder: &Path) -> io::Result<Status> {
        match self.shrunk(path) {
            Err(error) => self.bad_input(error, path),
            Ok(None) => {
                writeln!(self.out, "{} does not fail, so there is nothing to shrink", shown(path))?;
                Ok(Status::Passed)
            }
            Ok(Some(script)) => {
                if let Some(why) = self.budget.stopped() {
                    writeln!(self.out, "Cut short by {why}, so more calls may be able to go.")?;
                }
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                self.save(&script, folder, &format!("{}-shrunk", files::plain_stem(&stem)))
            }
        }
    }

    fn shrunk(&self, path: &Path) -> Result<Option<Script>, InputError> {
        let bytes = read_bytes(path)?;
        let error = match Script::parse(&bytes) {
            Ok(script) => return shrink(&script, self.core, &self.budget),
            Err(error) => error,
        };
        // Any bytes are a fuzz input, so a typo in a sequence must not be taken for one.
        let named_as_text =
            path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("seq"));
        let reads_as_text = error.position.is_some() && has_a_call(&bytes);
        if bytes.is_empty() || named_as_text || reads_as_text {
            return Err(error);
        }
        let scripts = Generator::ALL
            .into_iter()
            .map(|generator| script_of_input(generator, &bytes, self.core));
        match scripts
            .filter_map(|script| shrink(&script, self.core, &self.budget).transpose())
            .next()
        {
            None if is_plain_text(&bytes) => Err(error),
            found => found.transpose(),
        }
    }

    /// The finding is printed first, so that it survives a folder that cannot be written.
    fn save(&mut self, script: &Script, folder: &Path, stem: &str) -> io::Result<Status> {
        let mut candidates = files::numbered(stem).map(|stem| {
            let path = folder.join(format!("{stem}.seq"));
            let text = format!("# Replay: {} {}\n{script}", self.replay, shell_word(&path));
            (path, text)
        });
        let free = candidates.find(|(path, text)| files::is_free(path, text));
        let (path, text) = free.expect("the numbers never end");
        writeln!(self.out, "shrunk to {}:\n\n{text}", calls(script))?;
        if let Ok(Err(mismatch)) =
            Script::parse(text.as_bytes()).map(|saved| play(&saved, self.core))
        {
            writeln!(self.out, "{}:{mismatch}", shown(&path))?;
        }
        match files::write_new(&path, &text) {
            Ok(()) => writeln!(self.out, "saved as {}", shown(&path)).map(|()| Status::Failed),
            Err(cause) => {
                self.bad_input(InputError::new(format!("cannot save the finding: {cause}")), &path)
            }
        }
    }

    fn bad_input(&mut self, error: InputError, path: &Path) -> io::Result<Status> {
        writeln!(self.err, "error: {}", error.in_file(path)).map(|()| Status::BadInput)
    }
}

fn has_a_call(bytes: &[u8]) -> bool {
    let is_call = |mut words: Words<'_>| Line::parse(&mut words, &[]).is_ok();
    decode(bytes).is_ok_and(|text| lines(&text).take(10).any(is_call))
}

fn is_plain_text(bytes: &[u8]) -> bool {
    decode(bytes).is_ok_and(|text| text.chars().all(|it| it.is_whitespace() || !it.is_control()))
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn calls(script: &Script) -> String {
    let count = script.lines.len();
    format!("{count} call{}", if count == 1 { "" } else { "s" })
}

fn totals(Progress { runs, steps: calls, elapsed }: Progress) -> String {
    let seconds = elapsed.as_secs_f64();
    let millions = calls as f64 / seconds.max(1e-9) / 1e6;
    format!(
        "{seconds:.1} s: {runs} runs, {calls} calls compared, {millions:.2} million calls a second"
    )
}
