//! Puts the code of a replay in the place of a dump's own. All else in the dump stays, also what this build cannot read.

use crate::format::{Compilation, Dump, Node, Original, XML_DECLARATION, decisions_node, options_node, profiles_node};
use crate::rerun::{Outcome, Replayed};
use reprise_jit::tuning::Options;
use reprise_jit::{Architecture, Body, Detail, Stage, code_hash};
use std::collections::HashMap;

/// The two elements of a dump that are about one compilation, as they are to be.
pub struct Revision {
    request: Node,
    recompilation: Node,
}

impl Revision {
    /// `replayed` is a re-run of `compilation`, which is `request` with perhaps another CPU, or other options than the `recorded` ones.
    /// Without a body from both times there is no revision.
    pub fn new(
        dump: &Dump,
        request: &Node,
        recorded: &Options,
        compilation: &Compilation,
        replayed: &Replayed,
    ) -> Option<Revision> {
        let body = replayed.verdict.body.as_ref()?;
        let new_body = with_code_of(body, &compilation.original)?.to_node();
        let mut request = request.clone();
        let target = &compilation.request.target;
        let recorded_for = request.get("architecture").map_or(Ok(Architecture::UNNAMED), str::parse);
        if recorded_for != Ok(target.architecture) {
            request.set("architecture", Some(&target.architecture.to_string()));
            request.set("target", Some(&target.features));
        }
        for child in &mut request.children {
            if child.name == "body" {
                replace_code(child, &new_body);
            } else if child.name == "options" {
                change_options(child, recorded, &compilation.request.options, &dump.defaults);
            }
        }
        Some(Revision { request, recompilation: recompilation(compilation, replayed, body) })
    }

    /// Whether the dump has other code, other options or other decisions.
    pub fn differs_from(&self, dump: &Dump, request: &Node) -> bool {
        let old_decisions = dump.recompilation(request).and_then(|old| old.child("decisions"));
        self.request != *request || self.recompilation.child("decisions") != old_decisions
    }

    pub fn request(&self) -> &Node {
        &self.request
    }
}

fn with_code_of(body: &Body, original: &Original) -> Option<Original> {
    let mut revised = original.clone();
    let Original::Body { code, hash, maps_hash, .. } = &mut revised else { return None };
    code.clone_from(&body.code);
    *hash = code_hash(&body.code);
    *maps_hash = body.stack_maps.hash();
    Some(revised)
}

fn replace_code(body: &mut Node, new: &Node) {
    for attribute in ["size", "hash", "mapsHash"] {
        body.set(attribute, new.get(attribute));
    }
    body.text.clone_from(&new.text);
}

/// The list goes on naming only what differs from the dump's `defaults`.
fn change_options(list: &mut Node, old: &Options, new: &Options, defaults: &Options) {
    if old == new {
        return;
    }
    let known = new.settings();
    list.children.retain(|option| known.iter().all(|setting| option.get("name") != Some(&setting.name)));
    list.children.extend(options_node("options", new, Some(defaults)).children);
    // It would say that other requests have the same options.
    list.set("snapshot", None);
}

/// What the agent would have written, had `body` been the installed one.
fn recompilation(compilation: &Compilation, replayed: &Replayed, body: &Body) -> Node {
    let mut node = compilation.recompilation_node();
    for (stage, text) in &replayed.passes {
        node.children.push(Node::new("pass").with("name", stage).text(text));
    }
    if !replayed.profiles.is_empty() {
        node.children.push(profiles_node(&replayed.profiles));
    }
    if !compilation.request.is_baseline() {
        node.children.push(decisions_node(&replayed.decisions));
    }
    let hash = code_hash(&body.code);
    node.children([Node::new("result").with("is", Outcome::Identical).with("hash", format_args!("{hash:032x}"))])
}

/// The detail that the request's re-run was traced with. Its revision is to show no less.
pub fn recorded_detail(dump: &Dump, request: &Node) -> Detail {
    let Some(recompilation) = dump.recompilation(request) else { return Detail::None };
    let shows = |stage: Stage| recompilation.all("pass").any(|pass| pass.get("name") == Some(stage.name()));
    if shows(Stage::AllocatorLog) {
        Detail::Verbose
    } else if shows(Stage::Profile) {
        Detail::Full
    } else if shows(Stage::Bytecode) {
        Detail::Brief
    } else {
        Detail::None
    }
}

/// The whole file. It is laid out as the agent does it, so a diff of the two has only what is revised.
pub fn revised_text(dump: &Dump, revisions: &[Revision]) -> String {
    let by_id: HashMap<_, _> = revisions.iter().map(|revision| (revision.request.get("id"), revision)).collect();
    let mut text = format!("{XML_DECLARATION}{}", dump.root.start_tag());
    for section in &dump.root.children {
        match section.name.as_str() {
            "vm" => {
                let mut vm = section.clone();
                vm.set("acceptedBuild", Some(&reprise_jit::build()));
                text += &vm.to_string();
            }
            "request" => {
                let request = by_id.get(&section.get("id")).map_or(section, |revision| &revision.request);
                text += &request.to_string();
            }
            "recompilation" => {
                let rerun = by_id.get(&section.get("request")).map_or(section, |revision| &revision.recompilation);
                text += &rerun.start_tag();
                text.extend(rerun.children.iter().map(Node::to_string));
                text += &rerun.end_tag();
            }
            _ => text += &section.to_string(),
        }
    }
    text + &dump.root.end_tag()
}
