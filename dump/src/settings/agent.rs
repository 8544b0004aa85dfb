//! One agent: which events it dumps, and how.

use reprise_bytecode::Pattern;
use reprise_jit::Detail;
use reprise_stack::Signal;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames, strum::EnumCount,
)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    /// A fatal signal other than SIGABRT.
    Gpf,
    /// SIGABRT, which is also how a panic and a hung compilation end.
    Abort,
    /// SIGQUIT, or the host function `dump`.
    User,
    Trap,
    /// The end of the run.
    VmStop,
}

impl Event {
    pub fn of_crash(signal: Signal) -> Event {
        if signal == Signal::SIGABRT { Event::Abort } else { Event::Gpf }
    }
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub events: Vec<Event>,
    /// Methods whose bodies are added to the dump.
    pub methods: Option<Pattern>,
    /// With `%pid`, `%seq` and the tokens of `strftime`.
    pub file: String,
    /// Which occurrences of each event are dumped, counting from 1.
    pub range: RangeInclusive<u64>,
    pub trace: Detail,
    /// How many bodies on the stack are re-run, beside the innermost.
    pub frames: usize,
    /// The limit for one step.
    pub step_time: Duration,
    /// The limit for the whole dump.
    pub time: Duration,
    /// The limit for all the traces of a dump, in bytes.
    pub size: usize,
    /// Re-run with the VM's present options and profiles instead of the frozen ones.
    pub live: bool,
    /// Say nothing of the dump, which is for a tool to read. No flag sets this.
    pub quiet: bool,
}

impl Agent {
    /// Leaves every body in a tool's `folder`, with limits that suffice for a large program. `name` may have tokens.
    pub fn for_tool(events: &[Event], folder: &Path, name: &str) -> Agent {
        Agent {
            events: events.to_vec(),
            methods: Some(Pattern::new("*")),
            file: format!("{}/{name}", folder.to_string_lossy().replace('%', "%%")),
            trace: Detail::None,
            step_time: Duration::from_secs(60),
            time: Duration::from_secs(600),
            size: 1 << 30,
            quiet: true,
            ..Agent::default()
        }
    }
}

impl Default for Agent {
    fn default() -> Agent {
        Agent {
            events: vec![Event::Gpf, Event::Abort],
            methods: None,
            file: "jitdump.%Y%m%d.%H%M%S.%pid.%seq.xml".into(),
            range: 1..=u64::MAX,
            trace: Detail::Full,
            frames: 16,
            step_time: Duration::from_secs(5),
            time: Duration::from_secs(60),
            size: 32 << 20,
            live: false,
            quiet: false,
        }
    }
}
