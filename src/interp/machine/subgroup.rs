//! Operations in which the active invocations of a subgroup see each other.

use super::Machine;
use crate::interp::decode::Operation;
use crate::interp::drivers::{Collective, Permutation};
use crate::interp::state::Lane;
use crate::interp::values::{Scalar, apply};
use crate::ir::{AluOp, Attribute, Intrinsic, Key, from_float, mask, to_float};

/// The active lanes of one subgroup.
struct ActiveLanes<'a> {
    lanes: &'a [Lane],
    /// The number in the subgroup of the first of them.
    first: u64,
    ballot: u64,
}

impl ActiveLanes<'_> {
    fn number(&self, lane: Lane) -> u64 {
        self.first + u64::from(lane - self.lanes[0])
    }

    fn lane(&self, number: u64) -> Option<Lane> {
        let is_active = number < 64 && self.ballot >> number & 1 == 1;
        if is_active { Some(self.lanes[0] + (number - self.first) as Lane) } else { None }
    }

    /// The members in the same cluster as a lane. A size of 0 stands for the whole subgroup, as it
    /// does in NIR.
    fn cluster(&self, lane: Lane, size: u64) -> &[Lane] {
        let index = |lane: &Lane| self.number(*lane).checked_div(size);
        let start = self.lanes.partition_point(|other| index(other) < index(&lane));
        &self.lanes[start..self.lanes.partition_point(|other| index(other) <= index(&lane))]
    }
}

impl Machine<'_> {
    pub(super) fn collective(
        &mut self,
        operation: &Operation,
        collective: Collective,
        active: &[Lane],
    ) {
        let mut rest = active;
        while let Some(&lane) = rest.first() {
            let first = self.subgroup_invocation(lane);
            let end = u64::from(lane) + u64::from(self.group.subgroup) - first;
            let count = rest.partition_point(|&other| {
                self.trial(other) == self.trial(lane) && u64::from(other) < end
            });
            let lanes = &rest[..count];
            rest = &rest[count..];
            let ballot = lanes
                .iter()
                .fold(0, |ballot, other| ballot | 1 << (first + u64::from(other - lane)));
            let members = ActiveLanes { lanes, first, ballot };
            for (component, &register) in operation.results.iter().enumerate() {
                let mut carried = None;
                for &lane in lanes {
                    let value = self.collective_result(
                        operation,
                        collective,
                        &members,
                        lane,
                        component,
                        &mut carried,
                    );
                    self.set(register, lane, value.truncated(self.program.size(register)));
                }
            }
        }
    }

    /// One component of one lane's result. `carried` is what the previous member has worked out,
    /// with the first lane of the cluster that it is for.
    fn collective_result(
        &self,
        operation: &Operation,
        collective: Collective,
        members: &ActiveLanes,
        lane: Lane,
        component: usize,
        carried: &mut Option<(Lane, Scalar)>,
    ) -> Scalar {
        let id = members.number(lane);
        let size = self.program.size(operation.results[0]);
        let scalar = |source: usize, lane| self.get(operation.operands[source][0], lane);
        let value = |source: usize, lane| {
            let operand = &operation.operands[source];
            self.get(operand[component.min(operand.len() - 1)], lane)
        };
        let intrinsic = self.program.instr(operation).intrinsic();
        let index = |key| intrinsic.and_then(|intrinsic| intrinsic.number(key)).unwrap_or(0) as u64;
        let truth = |truth| Scalar::truth(truth, size);
        let mut once_per_cluster = |cluster: &[Lane], work: &dyn Fn() -> Scalar| match *carried {
            Some((start, result)) if start == cluster[0] => result,
            _ => {
                let result = work();
                *carried = Some((cluster[0], result));
                result
            }
        };
        let ballot = |cluster: &[Lane]| {
            cluster.iter().fold(Scalar::ZERO, |ballot, &other| {
                let bit = u64::from(scalar(0, other).bits != 0) << members.number(other);
                Scalar { bits: ballot.bits | bit, ..ballot }.depending_on(scalar(0, other))
            })
        };
        let with_mask = |compute: &dyn Fn(u64) -> u64| {
            let mut bits = 0;
            let mut taint = Scalar::ZERO;
            let mut shift = 0;
            for &register in &operation.operands[0] {
                if shift < self.group.subgroup {
                    let part = self.get(register, lane);
                    bits |= part.bits << shift;
                    taint = taint.depending_on(part);
                }
                shift += u32::from(self.program.size(register));
            }
            Scalar::new(compute(bits & mask(self.group.subgroup as u8))).depending_on(taint)
        };
        let is_set =
            |bits: u64, number: u64| (bits.unbounded_shr(number as u32) & 1).wrapping_neg();
        let defined_if_found = |bit: Scalar| if bit.bits < 64 { bit } else { bit.as_undefined() };
        match collective {
            Collective::Elect => truth(lane == members.lanes[0]),
            Collective::First => Scalar::new(members.first),
            Collective::Last => Scalar::new(members.ballot.ilog2().into()),
            Collective::ActiveCount => Scalar::new(members.ballot.count_ones().into()),
            Collective::ActiveIndex => {
                Scalar::new((members.ballot & mask(id as u8)).count_ones().into())
            }
            Collective::Ballot => {
                let all = once_per_cluster(members.lanes, &|| ballot(members.lanes));
                Scalar { bits: all.bits.unbounded_shr(component as u32 * u32::from(size)), ..all }
            }
            Collective::QuadBallot => {
                let all = ballot(members.cluster(lane, 4));
                Scalar { bits: all.bits >> (id & !3), ..all }
            }
            Collective::Vote { needs_all, in_quad } => {
                let cluster = if in_quad { members.cluster(lane, 4) } else { members.lanes };
                let votes = once_per_cluster(cluster, &|| ballot(cluster));
                let count = votes.bits.count_ones() as usize;
                truth(if needs_all { count == cluster.len() } else { count > 0 })
                    .depending_on(votes)
            }
            Collective::AllEqual { as_floats } => once_per_cluster(members.lanes, &|| {
                let mut result = truth(true);
                for &register in &operation.operands[0] {
                    let size = self.program.size(register);
                    let first = self.get(register, members.lanes[0]);
                    for &other in members.lanes {
                        let value = self.get(register, other);
                        let is_equal = if as_floats {
                            to_float(first.bits, size) == to_float(value.bits, size)
                        } else {
                            first.bits == value.bits
                        };
                        if !is_equal {
                            result.bits = 0;
                        }
                        result = result.depending_on(value);
                    }
                }
                result
            }),
            Collective::Reduce(op) => {
                let cluster = members.cluster(lane, index(Key::ClusterSize));
                let values = || cluster.iter().map(|&other| value(0, other));
                once_per_cluster(cluster, &|| {
                    values().reduce(|a, b| apply(op, &[a, b], size)).unwrap_or(Scalar::ZERO)
                })
            }
            Collective::Scan { op, is_inclusive } => {
                let earlier = carried.map(|(_, earlier)| earlier);
                let inclusive = earlier
                    .map_or(value(0, lane), |earlier| apply(op, &[earlier, value(0, lane)], size));
                *carried = Some((lane, inclusive));
                if is_inclusive {
                    inclusive
                } else {
                    earlier.unwrap_or(Scalar::new(reduction_identity(op, size)))
                }
            }
            Collective::Permute(permutation) => {
                let selectors = [1, 2].map(|source| {
                    if source < operation.operands.len() {
                        scalar(source, lane)
                    } else {
                        Scalar::ZERO
                    }
                });
                let source = permutation.source(
                    members,
                    id,
                    selectors.map(|s| s.bits),
                    self.group.subgroup.into(),
                    intrinsic,
                );
                let read = members
                    .lane(source)
                    .map_or(self.undefined_value(lane, size), |other| value(0, other));
                read.depending_on(selectors[0]).depending_on(selectors[1])
            }
            Collective::ReadWhere => {
                let chosen = members.lanes.iter().find(|&&other| scalar(1, other).bits != 0);
                chosen.map_or(self.undefined_value(lane, size), |&other| {
                    value(0, other).depending_on(scalar(1, other))
                })
            }
            Collective::InverseBallot => with_mask(&|bits| is_set(bits, id)),
            Collective::BitAt => {
                let bit = with_mask(&|bits| is_set(bits, scalar(1, lane).bits))
                    .depending_on(scalar(1, lane));
                if scalar(1, lane).bits < self.group.subgroup.into() {
                    bit
                } else {
                    bit.as_undefined()
                }
            }
            Collective::BitCount => with_mask(&|bits| bits.count_ones().into()),
            Collective::BitCountBelow { is_inclusive } => with_mask(&|bits| {
                let count = if is_inclusive { id + 1 } else { id };
                (bits & mask(count as u8)).count_ones().into()
            }),
            Collective::LowestBit => {
                defined_if_found(with_mask(&|bits| bits.trailing_zeros().into()))
            }
            Collective::HighestBit => {
                defined_if_found(with_mask(&|bits| bits.checked_ilog2().unwrap_or(64).into()))
            }
            Collective::CountBelow => {
                let count = |bits: u64| u64::from((bits & mask(id as u8)).count_ones());
                with_mask(&|bits| count(bits).wrapping_add(scalar(1, lane).bits))
                    .depending_on(scalar(1, lane))
            }
            Collective::IsBelow => {
                let count = scalar(0, lane);
                truth(id < count.bits >> (index(Key::Base) & 31) & 0xff).depending_on(count)
            }
            Collective::WriteInvocation => {
                let chosen = scalar(2, lane);
                let source = if chosen.bits == id { 1 } else { 0 };
                value(source, lane).depending_on(chosen)
            }
        }
    }
}

impl Permutation {
    /// The number of the invocation that invocation `id` reads. A number past the subgroup reads
    /// nothing.
    fn source(
        self,
        members: &ActiveLanes,
        id: u64,
        [selector, upper]: [u64; 2],
        subgroup: u64,
        intrinsic: Option<&Intrinsic>,
    ) -> u64 {
        let index = |key| intrinsic.and_then(|intrinsic| intrinsic.index(key));
        let number = |key| intrinsic.and_then(|intrinsic| intrinsic.number(key)).unwrap_or(0);
        let within = |cluster: u64, position: u64| id / cluster * cluster + position % cluster;
        match self {
            Self::First => members.first,
            Self::Indexed => selector,
            Self::Xor => id ^ selector,
            Self::Up => id.wrapping_sub(selector),
            Self::Down => id.saturating_add(selector),
            Self::Rotate => {
                let cluster = if number(Key::ClusterSize) > 0 {
                    number(Key::ClusterSize) as u64
                } else {
                    subgroup
                };
                within(cluster.min(subgroup), id.wrapping_add(selector))
            }
            Self::QuadBroadcast if selector < 4 => within(4, selector),
            Self::QuadBroadcast => u64::MAX,
            Self::QuadXor(bits) => id ^ u64::from(bits),
            // Mesa prints the mask as one digit for each invocation of the quad.
            Self::QuadSwizzle => {
                let digits = format!(
                    "{:0>4}",
                    index(Key::SwizzleMask).map(Attribute::to_string).unwrap_or_default()
                );
                within(4, digits.as_bytes()[id as usize % 4].wrapping_sub(b'0').into())
            }
            // Mesa prints the mask as `((id & 31) | 0) ^ 1`.
            Self::MaskedSwizzle => {
                let text = index(Key::SwizzleMask).map(Attribute::to_string).unwrap_or_default();
                let numbers = text
                    .split(|c: char| !c.is_ascii_digit())
                    .filter_map(|digits| digits.parse::<u64>().ok());
                let [and, or, xor] = Vec::from_iter(numbers)[..] else { return u64::MAX };
                within(32, (id & and | or) ^ xor)
            }
            Self::RowSelect => within(16, (selector | upper << 32) >> (id % 16 * 4)),
            Self::RowShift => {
                let position = (id % 16).wrapping_add_signed(number(Key::Base));
                if position < 16 { within(16, position) } else { u64::MAX }
            }
        }
    }
}

/// What an exclusive scan gives the first invocation.
fn reduction_identity(op: AluOp, size: u8) -> u64 {
    match op {
        AluOp::Imul => 1,
        AluOp::Fmul => from_float(1.0, size),
        AluOp::Fmin => from_float(f64::INFINITY, size),
        AluOp::Fmax => from_float(f64::NEG_INFINITY, size),
        AluOp::Iand | AluOp::Umin => mask(size),
        AluOp::Imin => mask(size - 1),
        AluOp::Imax => 1 << (size - 1),
        _ => 0,
    }
}
