//! Decides which blocks a scope keeps, moves out of line, or leaves to the interpreter.

use super::analysis::{Analysis, Edge};
use super::decision::{Action, Reason};
use super::{Fate, Planner, ScopeId};
use reprise_abi::Level;
use reprise_bytecode::{Bci, Block, Inst};
use std::collections::BTreeSet;
use std::rc::Rc;

impl Planner<'_> {
    /// Gives a fate to each block that can be reached from `entry`.
    pub(super) fn shape(&mut self, scope: ScopeId, entry: Bci) {
        let analysis = Rc::clone(&self.plan.scopes[scope].analysis);
        let informed = self.request.level == Level::Hot && analysis.has_profile();
        let mut fates = std::mem::take(&mut self.plan.scopes[scope].fates);
        let mut work = vec![analysis.flow.block_of(entry)];
        fates[work[0]] = Fate::Kept;
        while let Some(from) = work.pop() {
            let ran = informed && analysis.counts[from] > 0;
            let cases_pruned = ran && self.prune_cases(scope, &analysis, from);
            for edge in analysis.edges(from) {
                let unseen = informed && analysis.counts[edge.to] == 0;
                if fates[edge.to] != Fate::Unreached || unseen && cases_pruned {
                    continue;
                }
                fates[edge.to] = match edge.counter {
                    Some(counter) if unseen && ran && self.prune(scope, &analysis, edge.to) => Fate::Pruned(counter),
                    _ if unseen => Fate::Cold,
                    _ => Fate::Kept,
                };
                if !matches!(fates[edge.to], Fate::Pruned(_)) {
                    work.push(edge.to);
                }
            }
        }
        self.plan.scopes[scope].fates = fates;
        if informed {
            self.move_rare_blocks(scope, &analysis, analysis.flow.block_of(entry));
        }
        if self.options.stress > 0 {
            self.note_guard(scope);
        }
    }

    fn prune(&mut self, scope: ScopeId, analysis: &Analysis, block: Block) -> bool {
        let verdict = self.worth_a_guard(scope, analysis, vec![block], analysis.liveness().count_at_start(block));
        self.decide_guard(scope, analysis.flow.range(block).start, Action::Prune, verdict)
    }

    fn prune_cases(&mut self, scope: ScopeId, analysis: &Analysis, block: Block) -> bool {
        if !matches!(analysis.last_inst(block), Inst::BrTable { .. }) {
            return false;
        }
        let unseen: BTreeSet<Block> =
            analysis.edges(block).map(|edge| edge.to).filter(|&to| analysis.counts[to] == 0).collect();
        if unseen.len() < 2 {
            return false;
        }
        let bci = analysis.flow.last(block);
        let verdict =
            self.worth_a_guard(scope, analysis, unseen.into_iter().collect(), analysis.live_before(bci).len());
        self.decide_guard(scope, bci, Action::PruneCases, verdict) && self.plan.scopes[scope].pruned_cases.insert(bci)
    }

    pub(super) fn decide_guard(
        &mut self,
        scope: ScopeId,
        bci: Bci,
        action: Action,
        verdict: Result<Reason, Reason>,
    ) -> bool {
        let taken = self.decide(scope, bci, action, verdict);
        if taken {
            self.note_guard(scope);
        }
        taken
    }

    /// A guard stores every live register, so it pays only if more code than that hangs on `blocks` and never ran.
    fn worth_a_guard(
        &self,
        scope: ScopeId,
        analysis: &Analysis,
        mut blocks: Vec<Block>,
        live: usize,
    ) -> Result<Reason, Reason> {
        self.may_guard(scope, live)?;
        let cost = self.plan.scopes[scope].outer_state + live + self.options.prune_size as usize;
        let mut seen: BTreeSet<Block> = blocks.iter().copied().collect();
        let mut saved = 0;
        while let Some(block) = blocks.pop() {
            saved += analysis.flow.range(block).len();
            if saved >= cost || self.options.stress > 0 {
                return Ok(Reason::NeverRan);
            }
            blocks.extend(
                analysis.edges(block).map(|edge| edge.to).filter(|&to| analysis.counts[to] == 0 && seen.insert(to)),
            );
        }
        Err(Reason::SmallerThanGuard)
    }

    /// A block is rare if a two-way branch seldom takes it, or if only rare blocks lead to it. A way out of a loop
    /// is not rare just because the loop is long, so the block must also be rare beside the method's calls.
    fn move_rare_blocks(&mut self, scope: ScopeId, analysis: &Analysis, entry: Block) {
        let ratio = u64::from(self.options.cold_ratio);
        let mut common = vec![false; analysis.counts.len()];
        common[entry] = true;
        let mut work = vec![entry];
        while let Some(from) = work.pop() {
            let two_way = matches!(analysis.last_inst(from), Inst::BrIf { .. });
            for Edge { to, .. } in analysis.edges(from) {
                let weight = analysis.counts[to].saturating_mul(ratio);
                let rare = two_way && weight < analysis.counts[from] && weight < analysis.calls();
                if !rare && !common[to] && self.plan.scopes[scope].fates[to] == Fate::Kept {
                    common[to] = true;
                    work.push(to);
                }
            }
        }
        for block in analysis.flow.blocks().filter(|&block| !common[block]) {
            if self.plan.scopes[scope].fates[block] == Fate::Kept
                && self.decide(scope, analysis.flow.range(block).start, Action::MoveAway, Ok(Reason::RarelyRan))
            {
                self.plan.scopes[scope].fates[block] = Fate::Cold;
            }
        }
    }
}
