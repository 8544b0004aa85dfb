//! Which events are dumped, and how: the language of `--dump`.

use reprise_bytecode::Pattern;
use reprise_jit::Detail;
use reprise_jit::fault::Kind;
use reprise_stack::Signal;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;
use strum::VariantNames;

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
    pub(crate) fn of_crash(signal: Signal) -> Event {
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
    /// The limits for one step and for the whole dump.
    pub step_time: Duration,
    pub time: Duration,
    /// The limit for all the traces of a dump, in bytes.
    pub size: usize,
    /// Re-run with the VM's present options and profiles instead of the frozen ones.
    pub live: bool,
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
        }
    }
}

/// A fault to inject into the dump machinery itself.
#[derive(Clone, Debug)]
pub struct Sabotage {
    pub step: DumpStep,
    /// The method that the step is about.
    pub methods: Pattern,
    pub kind: Kind,
    /// It strikes the step that matches for this time, counting from 1.
    pub after: u64,
    /// How often such a step has begun.
    pub reached: Arc<AtomicU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum DumpStep {
    Event,
    Register,
    Frame,
    Code,
    Request,
    Il,
    Rerun,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Of those that want an occurrence, the last dumps it.
    pub agents: Vec<Agent>,
    pub folder: PathBuf,
    /// Where dumps go if `folder` cannot be written.
    pub fallback_folder: PathBuf,
    /// Whether a panic in the compiler is dumped and then left to unwind, instead of ending the process.
    pub survive_compiler_panics: bool,
    /// Whether fatal signals on threads that are not the VM's are dumped too, instead of being passed on.
    pub owns_process: bool,
    pub sabotage: Vec<Sabotage>,
}

impl Settings {
    /// The default agent, changed by each of `specs` in turn. A spec with `events` adds an agent, which takes those
    /// events from the default one. A spec without changes every agent. `none` removes all the agents so far.
    pub fn new<'a>(specs: impl IntoIterator<Item = &'a str>) -> Result<Settings, String> {
        let (mut base, mut added) = (Agent::default(), Vec::<Agent>::new());
        for spec in specs {
            let keys = split(spec);
            if spec == "none" {
                base.events.clear();
                added.clear();
            } else if keys.iter().any(|key| key.starts_with("events=")) {
                let mut agent = base.clone();
                keys.iter().try_for_each(|key| agent.set(key))?;
                base.events.retain(|event| !agent.events.contains(event));
                added.push(agent);
            } else {
                added
                    .iter_mut()
                    .chain([&mut base])
                    .try_for_each(|agent| keys.iter().try_for_each(|key| agent.set(key)))?;
            }
        }
        Ok(Settings {
            agents: [base].into_iter().chain(added).filter(|agent| !agent.events.is_empty()).collect(),
            folder: PathBuf::new(),
            fallback_folder: std::env::temp_dir(),
            survive_compiler_panics: false,
            owns_process: false,
            sabotage: Vec::new(),
        })
    }

    pub(crate) fn wants(&self, event: Event) -> bool {
        self.agents.iter().any(|agent| agent.events.contains(&event))
    }

    /// The agent that dumps this occurrence of the event, counting from 1.
    pub(crate) fn agent_for(&self, event: Event, occurrence: u64) -> Option<&Agent> {
        self.agents.iter().rfind(|agent| agent.events.contains(&event) && agent.range.contains(&occurrence))
    }

    pub(crate) fn longest_time(&self) -> Duration {
        self.agents.iter().map(|agent| agent.time + agent.step_time).max().unwrap_or_default()
    }
}

/// Splits at commas. A pattern may hold some, in a signature or a C++ name, so it goes on until the next `KEY=`.
pub fn split(spec: &str) -> Vec<&str> {
    let is_key = |text: &str| text.trim().chars().all(|c| c.is_ascii_lowercase() || c == '-' || c == '_');
    let (mut parts, mut start) = (Vec::new(), 0);
    for (comma, _) in spec.match_indices(',') {
        let (part, rest) = (spec[start..comma].trim(), &spec[comma + 1..]);
        if !part.starts_with("methods=") || rest.split_once('=').is_some_and(|(key, _)| is_key(key)) {
            parts.push(part);
            start = comma + 1;
        }
    }
    parts.push(spec[start..].trim());
    parts
}

impl Agent {
    fn set(&mut self, setting: &str) -> Result<(), String> {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        let expected = |what: &str| format!("`{setting}`: expected {what}");
        let one_of = |names: &[&str]| expected(&format!("one of {}", names.join(", ")));
        let number = |text: &str| text.parse::<u32>().map_err(|_| expected("a whole number"));
        let seconds = || {
            let seconds = value.trim_end_matches('s').parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
            seconds.map(Duration::from_secs_f64).ok_or_else(|| expected("a number of seconds"))
        };
        match key {
            "events" => {
                self.events =
                    value.split('+').map(str::parse).collect::<Result<_, _>>().map_err(|_| one_of(Event::VARIANTS))?
            }
            "methods" => self.methods = Some(value.parse().map_err(|_| expected("a pattern"))?),
            "file" if value.is_empty() || value.contains('\0') => return Err(expected("a file name")),
            "file" => self.file = value.into(),
            "range" => {
                let (first, last) = value.split_once("..").unwrap_or((value, value));
                self.range =
                    number(first)?.into()..=if matches!(last, "" | "0") { u64::MAX } else { number(last)?.into() };
                if self.range.is_empty() {
                    return Err(expected("FIRST..LAST, in that order"));
                }
            }
            "trace" => self.trace = value.parse().map_err(|_| one_of(Detail::VARIANTS))?,
            "frames" => self.frames = number(value)? as usize,
            "step-time" => self.step_time = seconds()?,
            "time" => self.time = seconds()?,
            "size" => self.size = (number(value)? as usize) << 20,
            "replay" if matches!(value, "live" | "frozen") => self.live = value == "live",
            "replay" => return Err(one_of(&["frozen", "live"])),
            _ => {
                return Err(one_of(&[
                    "events=",
                    "methods=",
                    "file=",
                    "range=",
                    "trace=",
                    "frames=",
                    "step-time=",
                    "time=",
                    "size=",
                    "replay=",
                    "none",
                ]));
            }
        }
        Ok(())
    }
}

/// Prints the spec that makes this agent.
impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Agent { events, methods, file, range, trace, frames, step_time, time, size, live } = self;
        write!(f, "events={}", events.iter().map(Event::to_string).collect::<Vec<String>>().join("+"))?;
        methods.iter().try_for_each(|methods| write!(f, ",methods={methods}"))?;
        let last = if *range.end() == u64::MAX { String::new() } else { range.end().to_string() };
        write!(f, ",file={file},range={}..{last},trace={trace},frames={frames}", range.start())?;
        write!(f, ",step-time={},time={},size={}", step_time.as_secs_f64(), time.as_secs_f64(), size >> 20)?;
        write!(f, ",replay={}", if *live { "live" } else { "frozen" })
    }
}
