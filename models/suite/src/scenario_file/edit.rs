//! The edits that make a file smaller, for the shrinker.
//!
//! An edit may well leave a file that does not parse, or that means something else. The shrinker
//! prints each one and runs it, and so finds out.

use corogate_seq::lang::{Call, Name, ProducerCall};

use super::syntax::{Command, Program, Statement};

impl Program {
    /// The numbers of the lines that are calls or outcomes, in their order.
    pub fn line_numbers(&self) -> Vec<u32> {
        let calls = self.statements().map(|statement| statement.place.line);
        calls.chain(self.rules.iter().map(|rule| rule.line)).collect()
    }

    /// Without these lines, as if they had been deleted in an editor.
    pub fn without_lines(&self, lines: &[u32]) -> Self {
        let mut program = self.clone();
        for body in program.bodies_mut() {
            body.retain(|statement| !lines.contains(&statement.place.line));
        }
        program.threads.retain(|thread| !thread.body.is_empty());
        program.rules.retain(|rule| !lines.contains(&rule.line));
        program
    }

    /// Without these lines, and without every line about what they create. Later names move down.
    pub fn without_lines_and_names(&self, lines: &[u32]) -> Self {
        let gone = self.names_lost_with(lines);
        let (mut program, mut lines) = (self.clone(), lines.to_vec());
        for statement in program.bodies_mut().flatten() {
            if !renumber(statement.names_mut(), &gone) {
                lines.push(statement.place.line);
            }
        }
        for rule in &mut program.rules {
            if !renumber(rule.names_mut(), &gone) {
                lines.push(rule.line);
            }
        }
        program.without_lines(&lines)
    }

    /// The names that these lines create, and those whose creation needs one of them.
    fn names_lost_with(&self, lines: &[u32]) -> Vec<Name> {
        let (mut all, mut gone) = (Vec::<Name>::new(), Vec::new());
        for statement in self.statements() {
            let goes = lines.contains(&statement.place.line)
                || statement.names.iter().any(|(name, _)| gone.contains(name));
            for &kind in statement.command.created() {
                let earlier = all.iter().filter(|name| name.kind == kind).count();
                let name = kind.name(earlier as u32 + 1);
                all.push(name);
                if goes {
                    gone.push(name);
                }
            }
        }
        gone
    }

    /// With one change to the statement on this line.
    pub fn with_edit(&self, line: u32, edit: impl FnOnce(&mut Statement)) -> Self {
        let mut program = self.clone();
        if let Some(statement) = program.bodies_mut().flatten().find(|it| it.place.line == line) {
            edit(statement);
        }
        program
    }

    /// The edits that removing a run of lines does not come to.
    pub fn other_edits(&self) -> Vec<Self> {
        let mut edits = Vec::new();
        for body in self.threads.iter().map(|thread| &thread.body).chain([&self.finally]) {
            let lines: Vec<_> = body.iter().map(|statement| statement.place.line).collect();
            edits.push(self.without_lines(&lines));
        }
        for statement in self.statements() {
            let line = statement.place.line;
            if let Some(unpin) = self.unpin_of(statement) {
                edits.push(self.without_lines(&[line, unpin.place.line]));
            }
            for step in 0..statement.plan.len() {
                edits.push(self.with_edit(line, |statement| _ = statement.plan.remove(step)));
            }
        }
        for settings in self.settings.each_reset() {
            edits.push(Self { settings, ..self.clone() });
        }
        edits.push(Self { word_bits: None, ..self.clone() });
        edits.push(Self { is_linearizable: false, ..self.clone() });
        // An owner that blocks needs this line, or other schedules fail for the file's own reasons.
        if !self.statements().any(|it| matches!(it.command, Command::Run | Command::Block)) {
            edits.push(Self { may_stay_asleep: false, ..self.clone() });
        }
        edits
    }

    /// A pin and its unpin can often go only together.
    fn unpin_of(&self, pin: &Statement) -> Option<&Statement> {
        let Command::Call(Call::Producer(ProducerCall::Pin(gate))) = pin.command else {
            return None;
        };
        let unpin = Command::Call(Call::Producer(ProducerCall::Unpin(gate)));
        self.statements().find(|it| it.command == unpin && it.place.line > pin.place.line)
    }

    fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Statement>> {
        let threads = self.threads.iter_mut().map(|thread| &mut thread.body);
        [&mut self.setup].into_iter().chain(threads).chain([&mut self.finally])
    }
}

/// Moves each name down past those that are gone. Returns false if it is one of them.
fn renumber<'a>(names: impl Iterator<Item = &'a mut Name>, gone: &[Name]) -> bool {
    for name in names {
        if gone.contains(name) {
            return false;
        }
        let below = gone.iter().filter(|it| it.kind == name.kind && it.number < name.number);
        name.number -= below.count() as u32;
    }
    true
}

#[cfg(test)]
mod tests {
    use crate::scenario_file::syntax_tree;

    const FILE: &str = "\
may-stay-asleep
word-bits 64
capacity waits 3
register -> e1
wait-open -> w1
wait-open -> w2
spawn to park w1
spawn to yield then park w2 -> t2 f2
waker t1
waker t2
thread a times 2
  notify w2 e1 7 -> posted|duplicate
  post-wake k2
thread b
  post-wake k1
thread owner
  join e1
finally
  wait-outcome w2
reach a: notify w2 e1 0 -> posted and post-wake k2 -> stale
never b: post-wake k1 -> invalid
";

    #[test]
    fn a_file_prints_as_it_was_written() {
        assert_eq!(syntax_tree(FILE).unwrap().to_string(), FILE);
    }

    #[test]
    fn a_line_takes_what_needs_it_along_and_later_names_move_down() {
        let wanted = "\
may-stay-asleep
word-bits 64
capacity waits 3
register -> e1
wait-open -> w1
spawn to yield then park w1 -> t1 f1
waker t1
thread a times 2
  notify w1 e1 7 -> posted|duplicate
  post-wake k1
thread owner
  join e1
finally
  wait-outcome w1
reach a: notify w1 e1 0 -> posted and post-wake k1 -> stale
";
        assert_eq!(syntax_tree(FILE).unwrap().without_lines_and_names(&[5]).to_string(), wanted);
    }
}
