//! Which instruction of one function became which of another.
//!
//! Instructions that are one of a kind on both sides are matched first. The stretches between them
//! are aligned as sequences. Then data flow has the last word: if two matched instructions read
//! two values, those values belong together too.

use super::align::{by_key, common, heaviest_rising, within};
use super::keys::{Keys, Outline, commutes, hash, sources};
use crate::ir::{Form, Function, Instr, InstrId, Op, Src, Srcs, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::discriminant;

pub(super) struct Matcher<'a> {
    pub old: Outline<'a>,
    pub new: Outline<'a>,
    pub forward: Table<InstrId, Option<InstrId>>,
    pub backward: Table<InstrId, Option<InstrId>>,
    /// Who reads each new value, or lies directly inside each new head.
    dependants: Table<InstrId, SmallVec<[InstrId; 4]>>,
}

/// How alike two instructions must be for data flow to match them.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Label,
    Kind,
}

impl<'a> Matcher<'a> {
    pub fn new(old: Outline<'a>, new: Outline<'a>) -> Self {
        let mut dependants = new.function.users();
        for &id in &new.order {
            new.enclosing[id].into_iter().for_each(|head| dependants[head].push(id));
        }
        let (forward, backward) = (old.position.side(None), new.position.side(None));
        Self { old, new, forward, backward, dependants }
    }

    /// For two states of one function, whose ids are the same.
    pub fn match_by_id(&mut self) {
        for index in 0..self.old.order.len() {
            let id = self.old.order[index];
            if self.new.function.block_of(id).is_some() {
                self.pair(id, id);
            }
        }
        self.match_rewritten();
    }

    /// A plain diff, in which a line that replaces one with the same first word counts as changed.
    pub fn match_as_text(&mut self) {
        self.align_gaps(|outline, id| Some(outline.keys[id].label));
        self.align_gaps(|outline, id| {
            let Op::Unknown(pieces) = &outline.function[id].op else { return None };
            pieces.iter().find(|piece| piece.starts_with(char::is_alphabetic)).map(hash)
        });
    }

    pub fn match_by_structure(&mut self) {
        self.match_unique(|keys| keys.deep);
        self.match_last_results();
        self.align_gaps(|outline, id| Some(outline.keys[id].deep));
        self.match_unique(|keys| keys.near);
        self.align_gaps(|outline, id| Some(outline.keys[id].near));
        self.follow_uses(Likeness::Label);
        self.align_gaps(|outline, id| Some(outline.keys[id].label));
        self.follow_uses(Likeness::Label);
        self.settle();
        self.prefer_deletions();
        self.match_rewritten();
        self.prefer_unchanged();
        self.match_unread();
    }

    /// The values that two excerpts end in are what they were quoted for.
    fn match_last_results(&mut self) {
        let last = |outline: &Outline| {
            outline.order.iter().copied().rfind(|&id| outline.function[id].is_result())
        };
        if self.old.function.form == Form::Excerpt
            && let Some(old) = last(&self.old).filter(|&old| self.forward[old].is_none())
            && let Some(new) = last(&self.new).filter(|&new| self.backward[new].is_none())
        {
            self.pair(old, new);
        }
    }

    /// An old instruction's label and operands, as they would be if it were unchanged.
    fn expected_form(&self, old: InstrId) -> Option<u64> {
        let srcs = sources(self.old.function, old).into_iter();
        let srcs = srcs.map(|src| Some(Src { value: self.forward[src.value]?, ..src }));
        Some(hash((self.old.keys[old].label, srcs.collect::<Option<Srcs>>()?)))
    }

    fn form(&self, new: InstrId) -> u64 {
        hash((self.new.keys[new].label, sources(self.new.function, new)))
    }

    /// Whether two instructions compute the same from the same.
    fn is_unchanged(&self, old: InstrId, new: InstrId) -> bool {
        self.old.keys[old].deep == self.new.keys[new].deep
            || self.expected_form(old) == Some(self.form(new))
    }

    /// An instruction has not changed if its very image is among the new ones right beside its
    /// partner. This goes forwards, so that operands are settled before their users.
    fn prefer_unchanged(&mut self) {
        const REACH: usize = 16;
        for index in 0..self.old.order.len() {
            let old = self.old.order[index];
            let Some(partner) = self.forward[old].filter(|&new| !self.is_unchanged(old, new))
            else {
                continue;
            };
            let Some(expected) = self.expected_form(old) else { continue };
            let (above, below) = self.new.order.split_at(self.new.position[partner]);
            let is_new = |new: &&InstrId| self.backward[**new].is_none();
            let beside = above
                .iter()
                .rev()
                .take(REACH)
                .take_while(is_new)
                .chain(below[1..].iter().take(REACH).take_while(is_new));
            if let Some(image) = beside.copied().find(|&new| self.form(new) == expected) {
                self.pair(old, image);
            }
        }
    }

    /// Data flow cannot find what nothing reads, such as a barrier or a spare `undefined`. If its
    /// twin is left over as well, it has moved.
    fn match_unread(&mut self) {
        let mut is_read = self.old.position.side(false);
        for operand in self.old.order.iter().flat_map(|&id| self.old.function[id].operands()) {
            is_read[operand] = true;
        }
        let old = self.old.order.iter().filter(|&&old| {
            let instr = &self.old.function[old];
            let is_movable = instr.def.is_some() || instr.intrinsic().is_some();
            is_movable && self.forward[old].is_none() && !is_read[old]
        });
        let new = self
            .new
            .order
            .iter()
            .filter(|&&new| self.backward[new].is_none() && self.dependants[new].is_empty());
        let old = old.filter_map(|&old| Some((self.expected_form(old)?, old)));
        for (old, new) in by_key(old, new.map(|&new| (self.form(new), new))) {
            self.pair(old, new);
        }
    }

    /// Matches what stands in the place of something different.
    fn match_rewritten(&mut self) {
        let before: Vec<_> = self.new.order.iter().map(|&id| self.backward[id]).collect();
        self.align_gaps(|outline, id| {
            let instr = &outline.function[id];
            (instr.def.is_none() || instr.tex().is_some()).then(|| hash(instr.opcode()))
        });
        // A lowered store has another name, and no result through which to find it.
        self.align_gaps(|outline, id| {
            outline.function[id].intrinsic_op()?.name().contains("store").then_some(0)
        });
        self.follow_uses(Likeness::Kind);
        // To be both different and elsewhere is to be another instruction.
        for (old, new) in self.displaced() {
            let is_fresh = before[self.new.position[new]].is_none();
            if is_fresh && self.old.keys[old].label != self.new.keys[new].label {
                (self.forward[old], self.backward[new]) = (None, None);
            }
        }
    }

    fn pair(&mut self, old: InstrId, new: InstrId) {
        self.forward[old].into_iter().for_each(|other| self.backward[other] = None);
        self.backward[new].into_iter().for_each(|other| self.forward[other] = None);
        (self.forward[old], self.backward[new]) = (Some(new), Some(old));
    }

    fn match_unique(&mut self, key: fn(&Keys) -> u64) {
        let unique = |outline: &Outline, partners: &Table<InstrId, Option<InstrId>>| {
            let mut only = FxHashMap::default();
            for &id in outline.order.iter().filter(|&&id| partners[id].is_none()) {
                only.entry(key(&outline.keys[id])).and_modify(|id| *id = None).or_insert(Some(id));
            }
            only
        };
        let new = unique(&self.new, &self.backward);
        for (key, old) in unique(&self.old, &self.forward) {
            if let (Some(old), Some(&Some(new))) = (old, new.get(&key)) {
                self.pair(old, new);
            }
        }
    }

    /// The matched pairs in the new order, each with whether it has kept its place.
    fn ranked(&self, weight: impl Fn(InstrId, InstrId) -> u64) -> Vec<((InstrId, InstrId), bool)> {
        let pairs = || self.new.order.iter().filter_map(|&new| Some((self.backward[new]?, new)));
        let items: Vec<_> = pairs().map(|(a, b)| (self.old.position[a], weight(a, b))).collect();
        pairs().zip(heaviest_rising(&items)).collect()
    }

    fn displaced(&self) -> Vec<(InstrId, InstrId)> {
        let weight = |old, new| {
            let alike = self.old.keys[old].label == self.new.keys[new].label;
            let is_sure = self.new.function[new].def.is_none() || self.is_supported(old, new);
            1 + 2 * u64::from(alike) + 4 * u64::from(alike && is_sure)
        };
        self.ranked(weight).into_iter().filter(|(_, kept)| !kept).map(|(pair, _)| pair).collect()
    }

    /// Aligns the unmatched instructions that have a key, between each two pairs that are in order.
    fn align_gaps(&mut self, key: impl Fn(&Outline, InstrId) -> Option<u64>) {
        let anchors = self.ranked(|_, _| 1).into_iter().filter(|(_, kept)| *kept);
        let ends = anchors.map(|((old, new), _)| (self.old.position[old], self.new.position[new]));
        let ends: Vec<_> = ends.chain([(self.old.order.len(), self.new.order.len())]).collect();
        let mut start = (0, 0);
        for end in ends {
            if start.0 < end.0 && start.1 < end.1 {
                let open = |outline: &Outline, ids: &[InstrId], partners: &Table<_, Option<_>>| {
                    let open = ids.iter().filter(|&&id| partners[id].is_none());
                    open.filter_map(|&id| Some((id, key(outline, id)?))).unzip()
                };
                let (old, old_keys): (Vec<_>, Vec<_>) =
                    open(&self.old, &self.old.order[start.0..end.0], &self.forward);
                let (new, new_keys) =
                    open(&self.new, &self.new.order[start.1..end.1], &self.backward);
                common(&old_keys, &new_keys)
                    .into_iter()
                    .for_each(|(a, b)| self.pair(old[a], new[b]));
            }
            start = (end.0 + 1, end.1 + 1);
        }
    }

    /// What stands, in the old function, where a new instruction's matched dependants have it.
    fn candidates(&self, new: InstrId) -> impl Iterator<Item = InstrId> {
        let users =
            self.dependants[new].iter().filter_map(|&user| Some((self.backward[user]?, user)));
        users.flat_map(move |(old_user, user)| {
            let mut pairs = operand_pairs(self.old.function, old_user, self.new.function, user);
            pairs.extend(self.old.enclosing[old_user].zip(self.new.enclosing[user]));
            pairs.into_iter().filter(move |pair| pair.1 == new).map(|pair| pair.0)
        })
    }

    fn is_supported(&self, old: InstrId, new: InstrId) -> bool {
        self.candidates(new).any(|candidate| candidate == old)
    }

    /// Goes backwards, so that users are settled before what they read.
    fn follow_uses(&mut self, likeness: Likeness) {
        for index in (0..self.new.order.len()).rev() {
            let new = self.new.order[index];
            let is_settled = |old| likeness == Likeness::Kind || self.is_supported(old, new);
            if self.backward[new].is_some_and(is_settled) {
                continue;
            }
            let fits = |&old: &InstrId| match (likeness, self.forward[old]) {
                (Likeness::Label, rival) => {
                    self.old.keys[old].label == self.new.keys[new].label
                        && rival.is_none_or(|rival| self.is_doubtful(old, rival, new))
                }
                (Likeness::Kind, None) => {
                    discriminant(&self.old.function[old].op)
                        == discriminant(&self.new.function[new].op)
                }
                (Likeness::Kind, Some(_)) => false,
            };
            let found = self.candidates(new).find(fits);
            found.into_iter().for_each(|old| self.pair(old, new));
        }
    }

    /// Whether `old` had better go with `claimant` than with `holder`.
    fn is_doubtful(&self, old: InstrId, holder: InstrId, claimant: InstrId) -> bool {
        (self.is_unchanged(old, claimant) || !self.is_unchanged(old, holder))
            && !self.is_supported(old, holder)
    }

    /// Where merging twins alone explains the new order, nothing has moved.
    fn prefer_deletions(&mut self) {
        let [old, new] = [&self.old, &self.new]
            .map(|side| Vec::from_iter(side.order.iter().map(|&id| side.keys[id].deep)));
        let positions =
            within(&new, &old).filter(|_| new.len() < old.len() && !self.displaced().is_empty());
        for (new, old) in positions.into_iter().flatten().enumerate() {
            self.pair(self.old.order[old], self.new.order[new]);
        }
    }

    /// Prefers a twin that stayed in place to one that would have had to move.
    fn settle(&mut self) {
        let displaced = self.displaced();
        if displaced.is_empty() {
            return;
        }
        let mut lost = self.old.position.side(false);
        for &(old, new) in &displaced {
            (self.forward[old], self.backward[new]) = (None, None);
            lost[old] = true;
        }
        self.align_gaps(|outline, id| Some(outline.keys[id].deep));
        for (old, new) in displaced {
            // Two twins that changed places would each take the other's, and seem to change.
            let is_swap =
                self.forward[old].is_some() || self.backward[new].is_some_and(|o| lost[o]);
            if is_swap || self.backward[new].is_none() {
                self.pair(old, new);
            }
        }
    }
}

/// The operands that play the same part in two instructions.
pub(super) fn operand_pairs(
    old_function: &Function,
    old: InstrId,
    new_function: &Function,
    new: InstrId,
) -> SmallVec<[(InstrId, InstrId); 4]> {
    let (a, b) = (&old_function[old], &new_function[new]);
    if let Op::Tex(tex) = &a.op {
        let with_role = |(value, &role)| Some((value, b.source(role)?));
        return a.operands().zip(&tex.roles).filter_map(with_role).collect();
    }
    let family = |instr: &Instr| instr.alu().map_or(instr.opcode(), |op| op.family().name());
    let alike = family(a) == family(b);
    let (old, new) = (sources(old_function, old), sources(new_function, new));
    let mut pairs: SmallVec<[_; 4]> =
        old.iter().zip(&new).map(|(old, new)| (old.value, new.value)).collect();
    // A rewrite often swaps the operands that commute.
    if let [first, second, ..] = &mut pairs[..] {
        let likeness =
            |old, new| usize::from(old_function[old].opcode() == new_function[new].opcode());
        let straight = likeness(first.0, first.1) + likeness(second.0, second.1);
        if commutes(a) && likeness(first.0, second.1) + likeness(second.0, first.1) > straight {
            std::mem::swap(&mut first.1, &mut second.1);
        }
    }
    pairs.retain(|_| alike && old.len() == new.len());
    pairs
}
