//! Makes every text of a trace safe to show.

use crate::escape::{phrase, prose};
use crate::{Cure, Ending, Starved, Thread, Trace};

impl Trace {
    /// A copy in which every text that views show is safe to print.
    pub(crate) fn printable(mut self) -> Self {
        let mut phrases = vec![&mut self.scenario, &mut self.property];
        phrases.extend(&mut self.fault);
        for Thread { name, ending } in &mut self.threads {
            phrases.push(name);
            if let Ending::Blocked(on) = ending {
                phrases.push(on);
            }
        }
        phrases.extend(self.words.iter_mut().flat_map(|w| [&mut w.name, &mut w.initial.text]));
        for call in &mut self.calls {
            phrases.push(&mut call.label);
            phrases.extend(&mut call.result);
        }
        for step in &mut self.steps {
            phrases.extend([&mut step.operation, &mut step.site]);
            phrases.extend(step.before.iter_mut().chain(&mut step.after).map(|v| &mut v.text));
            phrases.extend(step.location.iter_mut().map(|at| &mut at.file).chain(&mut step.text));
        }
        phrases.extend(self.failed_at.iter_mut().map(|at| &mut at.file));
        for starved in &mut self.starved {
            if let Starved::Task(name) = starved {
                phrases.push(name);
            }
        }
        if let Some(Cure::Strengthen(changes)) = &mut self.cure {
            phrases
                .extend(changes.iter_mut().flat_map(|c| [&mut c.location.file, &mut c.operation]));
        }
        for text in phrases {
            *text = phrase(text);
        }
        let sentences = [&mut self.description, &mut self.message];
        let doubt = self.version_1.iter_mut().flat_map(|old| &mut old.possibly_spurious);
        for text in sentences.into_iter().chain(doubt) {
            *text = prose(text);
        }
        let settings = self.parameters.other.iter();
        self.parameters.other = settings.map(|(key, value)| (phrase(key), phrase(value))).collect();
        self.scenario_text = self
            .scenario_text
            .map(|text| text.lines().map(code_line).collect::<Vec<_>>().join("\n"));
        self.sources.values_mut().flatten().for_each(|(_, line)| *line = code_line(line));
        self.sources = self.sources.into_iter().map(|(file, text)| (phrase(&file), text)).collect();
        self
    }
}

fn code_line(line: &str) -> String {
    phrase(&line.replace('\t', "    "))
}
