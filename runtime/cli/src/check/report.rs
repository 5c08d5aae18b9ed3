//! What an audit found.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::output::one_line;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Advice,
    Fault,
}

#[derive(PartialEq, Serialize)]
pub struct Finding {
    level: Level,
    /// A stable name, whose first part is its section's.
    rule: &'static str,
    subject: String,
    message: String,
}

#[derive(Default, Serialize)]
pub struct Report(Vec<Finding>);

impl Report {
    pub fn add(
        &mut self,
        level: Level,
        rule: &'static str,
        subject: impl Display,
        message: impl Display,
    ) {
        let subject = one_line(&subject.to_string());
        let message = one_line(&message.to_string());
        self.0.push(Finding { level, rule, subject, message });
    }

    pub fn ok(&mut self, rule: &'static str, subject: impl Display, message: impl Display) {
        self.add(Level::Ok, rule, subject, message);
    }

    pub fn advice(&mut self, rule: &'static str, subject: impl Display, message: impl Display) {
        self.add(Level::Advice, rule, subject, message);
    }

    pub fn fault(&mut self, rule: &'static str, subject: impl Display, message: impl Display) {
        self.add(Level::Fault, rule, subject, message);
    }

    pub fn count(&self, level: Level) -> usize {
        self.0.iter().filter(|finding| finding.level == level).count()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let section = |finding: &Finding| finding.rule.split('/').next().unwrap_or_default();
        for findings in self.0.chunk_by(|a, b| section(a) == section(b)) {
            writeln!(f, "{}", section(&findings[0]))?;
            for Finding { level, subject, message, .. } in findings {
                let level = match level {
                    Level::Ok => "ok",
                    Level::Advice => "advice",
                    Level::Fault => "FAULT",
                };
                writeln!(f, "  {level:<6}  {subject}: {message}")?;
            }
        }
        write!(f, "\nFaults: {}. Advice: {}.", self.count(Level::Fault), self.count(Level::Advice))
    }
}
