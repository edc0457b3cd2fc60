//! Which instruction of one function became which of another.
//!
//! Instructions that are one of a kind on both sides are matched first. The stretches between them
//! are aligned as sequences. Then data flow has the last word: if two matched instructions read
//! two values, those values belong together too.

use super::align::{by_key, common, heaviest_increasing, within};
use super::operands::{OperandPair, operand_pairs};
use super::outline::{Keys, Outline, hash, sources};
use crate::ir::{Form, InstrId, Op, Src, Srcs, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::discriminant;
use std::ops::Range;

pub(super) struct Matcher<'a> {
    pub old: Outline<'a>,
    pub new: Outline<'a>,
    /// The partner of each old instruction, and of each new one.
    pub forward: Table<InstrId, Option<InstrId>>,
    pub backward: Table<InstrId, Option<InstrId>>,
    /// Who reads each new value, or lies directly inside each new head.
    dependants: Table<InstrId, SmallVec<[InstrId; 4]>>,
}

/// Old instructions, each with its new partner.
type Pairs = Vec<(InstrId, InstrId)>;

/// How alike two instructions must be for data flow to match them.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// They have the same label.
    Label,
    /// They are both ALU instructions, both intrinsics, and so on.
    Kind,
}

impl<'a> Matcher<'a> {
    pub fn new(old: Outline<'a>, new: Outline<'a>) -> Self {
        let mut dependants = new.function.users();
        for &id in &new.order {
            if let Some(head) = new.enclosing[id] {
                dependants[head].push(id);
            }
        }
        let forward = old.position.side(None);
        let backward = new.position.side(None);
        Self { old, new, forward, backward, dependants }
    }

    /// Matches two states of one function, whose ids are the same.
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
        self.prefer_twins_in_place();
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
        let mut srcs = Srcs::new();
        for &src in sources(self.old.function, old).iter() {
            srcs.push(Src { value: self.forward[src.value]?, ..src });
        }
        Some(hash((self.old.keys[old].label, &srcs[..])))
    }

    fn form(&self, new: InstrId) -> u64 {
        hash((self.new.keys[new].label, &sources(self.new.function, new)[..]))
    }

    /// Whether two instructions compute the same from the same.
    fn is_unchanged(&self, old: InstrId, new: InstrId) -> bool {
        self.old.keys[old].deep == self.new.keys[new].deep
            || self.expected_form(old) == Some(self.form(new))
    }

    /// An instruction has not changed if an exact copy is among the new ones right beside its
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
            if let Some(copy) = beside.copied().find(|&new| self.form(new) == expected) {
                self.pair(old, copy);
            }
        }
    }

    /// Data flow cannot find what nothing reads, such as a barrier or a spare `undefined`. If its
    /// twin is left over as well, it has moved.
    fn match_unread(&mut self) {
        let is_read = self.old.read_values();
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
        // An instruction that is both different and elsewhere is another instruction.
        for (old, new) in self.displaced() {
            let is_fresh = before[self.new.position[new]].is_none();
            if is_fresh && self.old.keys[old].label != self.new.keys[new].label {
                self.unpair(old, new);
            }
        }
    }

    /// Makes two instructions partners, in place of any that they had.
    fn pair(&mut self, old: InstrId, new: InstrId) {
        if let Some(other) = self.forward[old].replace(new) {
            self.backward[other] = None;
        }
        if let Some(other) = self.backward[new].replace(old) {
            self.forward[other] = None;
        }
    }

    fn unpair(&mut self, old: InstrId, new: InstrId) {
        self.forward[old] = None;
        self.backward[new] = None;
    }

    /// Matches the unmatched instructions whose key no other on their side has.
    fn match_unique(&mut self, key: fn(&Keys) -> u64) {
        let unique = |outline: &Outline, partners: &Table<InstrId, Option<InstrId>>| {
            let unmatched = || outline.order.iter().filter(|&&id| partners[id].is_none());
            let mut only = FxHashMap::default();
            only.reserve(unmatched().count());
            for &id in unmatched() {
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

    /// The matched pairs in the new order: the heaviest set that has kept its order, and the others.
    fn partition_by_order(&self, weight: impl Fn(InstrId, InstrId) -> u64) -> (Pairs, Pairs) {
        let mut pairs = Pairs::from_iter(
            self.new.order.iter().filter_map(|&new| Some((self.backward[new]?, new))),
        );
        let old_positions = Vec::from_iter(pairs.iter().map(|&(old, _)| self.old.position[old]));
        let is_in_order = heaviest_increasing(&old_positions, |index| {
            let (old, new) = pairs[index];
            weight(old, new)
        });
        let mut is_in_order = is_in_order.into_iter();
        let displaced = pairs.extract_if(.., |_| is_in_order.next() == Some(false)).collect();
        (pairs, displaced)
    }

    /// The pairs that have moved. The surer a match is, the sooner it is taken to have stayed.
    fn displaced(&self) -> Pairs {
        let weight = |old, new| {
            if self.old.keys[old].label != self.new.keys[new].label {
                1
            } else if self.new.function[new].def.is_some() && !self.is_supported(old, new) {
                3
            } else {
                7
            }
        };
        let (_, displaced) = self.partition_by_order(weight);
        displaced
    }

    /// Aligns the unmatched instructions that have a key, between each two pairs that are in order.
    fn align_gaps(&mut self, key: impl Fn(&Outline, InstrId) -> Option<u64>) {
        let unmatched = |outline: &Outline, gap: Range<usize>, partners: &Table<_, Option<_>>| {
            let ids = outline.order[gap].iter().filter(|&&id| partners[id].is_none());
            ids.filter_map(|&id| Some((id, key(outline, id)?))).collect::<(Vec<_>, Vec<_>)>()
        };
        let (anchors, _) = self.partition_by_order(|_, _| 1);
        let mut old_start = 0;
        let mut new_start = 0;
        for index in 0..=anchors.len() {
            let (old_end, new_end) = match anchors.get(index) {
                Some(&(old, new)) => (self.old.position[old], self.new.position[new]),
                None => (self.old.order.len(), self.new.order.len()),
            };
            if old_start < old_end && new_start < new_end {
                let (old, old_keys) = unmatched(&self.old, old_start..old_end, &self.forward);
                let (new, new_keys) = unmatched(&self.new, new_start..new_end, &self.backward);
                for (old_index, new_index) in common(&old_keys, &new_keys) {
                    self.pair(old[old_index], new[new_index]);
                }
            }
            old_start = old_end + 1;
            new_start = new_end + 1;
        }
    }

    /// The first wanted one of the old instructions that data flow suggests for a new one: those that
    /// the partners of its dependants have in its place.
    fn find_candidate(&self, new: InstrId, is_wanted: impl Fn(InstrId) -> bool) -> Option<InstrId> {
        for &user in &self.dependants[new] {
            let Some(old_user) = self.backward[user] else { continue };
            let mut pairs = operand_pairs(self.old.function, old_user, self.new.function, user);
            if let (Some(old), Some(new)) = (self.old.enclosing[old_user], self.new.enclosing[user])
            {
                pairs.push(OperandPair { old, new });
            }
            if let Some(pair) = pairs.iter().find(|pair| pair.new == new && is_wanted(pair.old)) {
                return Some(pair.old);
            }
        }
        None
    }

    /// Whether data flow agrees that two instructions belong together.
    fn is_supported(&self, old: InstrId, new: InstrId) -> bool {
        self.find_candidate(new, |candidate| candidate == old).is_some()
    }

    /// Matches values by their users. It goes backwards, so that users are settled before what they read.
    fn follow_uses(&mut self, likeness: Likeness) {
        for index in (0..self.new.order.len()).rev() {
            let new = self.new.order[index];
            let is_settled = |old| likeness == Likeness::Kind || self.is_supported(old, new);
            if self.backward[new].is_some_and(is_settled) {
                continue;
            }
            let fits = |old: InstrId| match likeness {
                Likeness::Label => {
                    self.old.keys[old].label == self.new.keys[new].label
                        && self.forward[old].is_none_or(|partner| self.is_better(old, new, partner))
                }
                Likeness::Kind => {
                    self.forward[old].is_none()
                        && discriminant(&self.old.function[old].op)
                            == discriminant(&self.new.function[new].op)
                }
            };
            if let Some(old) = self.find_candidate(new, fits) {
                self.pair(old, new);
            }
        }
    }

    /// Whether `old` had better go with `candidate` than with the partner that it has.
    fn is_better(&self, old: InstrId, candidate: InstrId, partner: InstrId) -> bool {
        (self.is_unchanged(old, candidate) || !self.is_unchanged(old, partner))
            && !self.is_supported(old, partner)
    }

    /// Where merging twins alone explains the new order, nothing has moved.
    fn prefer_deletions(&mut self) {
        let [old, new] = [&self.old, &self.new]
            .map(|side| Vec::from_iter(side.order.iter().map(|&id| side.keys[id].deep)));
        if new.len() < old.len()
            && let Some(positions) = within(&new, &old)
            && !self.displaced().is_empty()
        {
            for (new, old) in positions.into_iter().enumerate() {
                self.pair(self.old.order[old], self.new.order[new]);
            }
        }
    }

    /// Prefers a twin that stayed in place to one that would have had to move.
    fn prefer_twins_in_place(&mut self) {
        let displaced = self.displaced();
        if displaced.is_empty() {
            return;
        }
        let mut was_displaced = self.old.position.side(false);
        for &(old, new) in &displaced {
            self.unpair(old, new);
            was_displaced[old] = true;
        }
        self.align_gaps(|outline, id| Some(outline.keys[id].deep));
        for (old, new) in displaced {
            // Two twins that changed places would each take the other's, and seem to change.
            let is_swap = self.forward[old].is_some()
                || self.backward[new].is_some_and(|other| was_displaced[other]);
            if is_swap || self.backward[new].is_none() {
                self.pair(old, new);
            }
        }
    }
}
