//! From a [`Program`] back to text.

use std::fmt;

use corogate_seq::lang::WordBits;

use super::syntax::{Program, Statement};

/// Prints a file that means the same, without comments.
impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.may_stay_asleep {
            writeln!(out, "may-stay-asleep")?;
        }
        if self.is_linearizable {
            writeln!(out, "linearizable")?;
        }
        // The settings print only what is not the default, but here a written width fixes it.
        if self.word_bits == Some(WordBits::W64) {
            writeln!(out, "word-bits 64")?;
        }
        write!(out, "{}", self.settings)?;
        write_body(out, "", &self.setup)?;
        for thread in &self.threads {
            match thread.copies {
                Some(copies) => writeln!(out, "thread {} times {copies}", thread.name)?,
                None => writeln!(out, "thread {}", thread.name)?,
            }
            write_body(out, "  ", &thread.body)?;
        }
        if !self.finally.is_empty() {
            writeln!(out, "finally")?;
            write_body(out, "  ", &self.finally)?;
        }
        for rule in &self.rules {
            let keyword = if rule.is_forbidden { "never" } else { "reach" };
            writeln!(out, "{keyword} {}", rule.written_clauses())?;
        }
        Ok(())
    }
}

fn write_body(out: &mut fmt::Formatter<'_>, indent: &str, body: &[Statement]) -> fmt::Result {
    for statement in body {
        write!(out, "{indent}{}", statement.command)?;
        for (index, how) in statement.plan.iter().enumerate() {
            write!(out, " {} {how}", if index == 0 { "to" } else { "then" })?;
        }
        if let Some(expected) = &statement.expected {
            write!(out, " -> {expected}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
