//! Runs intrinsics, apart from their accesses to memory.

use super::action::{Action, derivative_form};
use super::machine::{Current, Flow, Invocation, Machine};
use super::outcome::End;
use super::place::{Area, Kind, Name, hash};
use super::scalar::Scalar;
use crate::ir::{Base, IntrinsicOp, Key, mask, to_float};
use smol_str::format_smolstr;

impl Machine<'_> {
    pub(super) fn act(
        &mut self,
        invocation: &mut Invocation,
        action: &Action,
        current: &mut Current,
    ) -> Result<Flow, End> {
        let (instr, shape) = (current.instr, current.instr.shape());
        let lanes = 0..shape.width();
        let now = Scalar { made: (self.outcome.steps + 1, 0), ..Scalar::truth(true, 32) };
        match action {
            Action::Nothing | Action::Barrier => {
                current.results.resize(shape.width(), Scalar::ZERO)
            }
            Action::Access(target, operation) => {
                self.access(invocation, target, *operation, current)
            }
            Action::Copy => self.copy(invocation, current)?,
            Action::Forward => current.results.extend(current.operands[0].lanes.iter().copied()),
            Action::Constant(bits) => {
                current.results.resize(shape.width(), Scalar::new(bits & mask(shape.bits)))
            }
            Action::Parameter(index) => {
                current.results.extend(
                    invocation.frame().arguments.get(*index).into_iter().flatten().copied(),
                );
            }
            Action::System(name) => {
                let usage = &self.program.bodies[current.site.function].usage;
                for lane in lanes {
                    let base = usage.of_lane(current.site.instr, lane);
                    current
                        .results
                        .push(self.system_value(invocation, name, lane, shape.bits, base));
                }
            }
            Action::Barycentric => {
                let point = self.point(invocation, current);
                current
                    .results
                    .extend(lanes.map(|lane| point[lane % 2].resized(Base::Float, 32, shape.bits)));
            }
            Action::Derivative => {
                let form = derivative_form(instr.opcode());
                current
                    .results
                    .extend(lanes.map(|lane| self.derivative(invocation, form, lane, shape.bits)));
            }
            Action::Discard { demotes } => {
                if instr.srcs.is_empty() || self.decide(current, current.scalar(0)) != 0 {
                    invocation.discarded = true;
                    self.note_event(invocation.index, None, "discarded", Base::Bool, now);
                    return Ok(if *demotes { Flow::Next } else { Flow::Halt });
                }
            }
            Action::IsHelper => {
                current.results.push(Scalar::truth(invocation.discarded, shape.bits))
            }
            Action::EmitVertex => {
                let stream =
                    instr.intrinsic().and_then(|intrinsic| intrinsic.number(Key::StreamId));
                if let Some(stream @ 1..) = stream {
                    let stream = Scalar { bits: stream as u64, ..now };
                    self.note_event(
                        invocation.index,
                        Some(invocation.emitted),
                        "stream",
                        Base::Uint,
                        stream,
                    );
                }
                self.spend(self.cells.len() / 16)?;
                self.emit_vertex(invocation);
                // A primitive that was ended before this vertex shows only now that one follows.
                if let Some(vertex) = invocation.emitted.checked_sub(1).filter(|&vertex| vertex > 0)
                {
                    let starts = if invocation.ended_at == Some(vertex) {
                        now
                    } else {
                        Scalar { bits: 0, ..now }
                    };
                    self.note_event(
                        invocation.index,
                        Some(vertex),
                        "starts a primitive",
                        Base::Bool,
                        starts,
                    );
                }
            }
            Action::EndPrimitive => invocation.ended_at = Some(invocation.emitted),
            Action::ImageSize => {
                let size = self.resource(current, 0, true).size;
                current.results.extend(
                    lanes
                        .map(|lane| {
                            Scalar::new(size[lane % 3].into()).depending_on(current.scalar(0))
                        })
                        .collect::<Vec<_>>(),
                );
            }
            Action::Subgroup => {
                self.outcome.approximated.get_or_insert(instr.opcode());
                for lane in lanes {
                    current.results.push(match instr.intrinsic_op() {
                        Some(IntrinsicOp::VoteFeq | IntrinsicOp::VoteIeq) => {
                            Scalar::truth(true, shape.bits)
                        }
                        Some(IntrinsicOp::Ballot) if lane > 0 => Scalar::ZERO,
                        Some(IntrinsicOp::Ballot) => {
                            Scalar { bits: current.scalar(0).bits & 1, ..current.scalar(0) }
                        }
                        _ => current.lane(0, lane),
                    });
                }
            }
            Action::Opaque => self.opaque(current),
            Action::Event => self.event(invocation, current),
            Action::Unmodelled => {
                return Err(End::Unmodelled(format!("@{} is not modelled", instr.opcode())));
            }
        }
        Ok(Flow::Next)
    }

    /// An input that is the same for the same indices and sources.
    pub(super) fn opaque(&mut self, current: &mut Current) {
        let (instr, size) = (current.instr, current.instr.shape().bits);
        let sources: Vec<_> = current.operands.iter().flat_map(|operand| operand.lanes).collect();
        if !sources.is_empty() {
            self.outcome.approximated.get_or_insert(instr.opcode());
        }
        let keys: Vec<_> = sources.iter().map(|&&source| self.identity(source)).collect();
        let name = format_smolstr!("@{}#{:04x}", instr.opcode(), hash((&instr.op, keys)) as u16);
        for lane in 0..instr.shape().width() {
            let base =
                self.program.bodies[current.site.function].usage.of_lane(current.site.instr, lane);
            let kind = Kind {
                size: size.max(32),
                ..Kind::guessed(if size == 1 { Some(Base::Bool) } else { base })
            };
            let place =
                self.interface.places.named(Area::Uniform, Name::new(name.clone(), lane), kind);
            let value =
                self.input(place).resized(kind.base, self.interface.places[place].kind.size, size);
            current
                .results
                .push(sources.iter().fold(value, |value, &&source| value.depending_on(source)));
        }
    }

    /// The sources of the last run of each distinct effect become outputs.
    fn event(&mut self, invocation: &Invocation, current: &mut Current) {
        let instr = current.instr;
        self.outcome.approximated.get_or_insert(instr.opcode());
        let name = format!("@{}#{:04x}", instr.opcode(), hash(&instr.op) as u16);
        self.note_event(invocation.index, None, &name, Base::Bool, Scalar::truth(true, 32));
        for (index, operand) in current.operands.iter().enumerate() {
            for (lane, &scalar) in operand.lanes.iter().enumerate() {
                let is_float = !scalar.is_exact() && operand.size >= 16;
                let base = if is_float { Base::Float } else { Base::Uint };
                let value = Scalar { bits: self.identity(scalar), ..scalar };
                let value = if is_float { value.resized(base, operand.size, 32) } else { value };
                self.note_event(
                    invocation.index,
                    None,
                    &format!("{name} source {index}.{lane}"),
                    base,
                    value,
                );
            }
        }
    }

    /// The invocation's pixel within its quad, moved by the instruction's offset if it has one.
    pub(super) fn point(&self, invocation: &Invocation, current: &Current) -> [Scalar; 2] {
        let pixel = self.group.pixel(invocation.index);
        let op = current.instr.intrinsic_op();
        let last = current.operands.len().saturating_sub(1);
        [0, 1].map(|axis| match op {
            Some(IntrinsicOp::LoadInterpolatedInput) => {
                current.lane(0, axis).resized(Base::Float, current.size(0), 32)
            }
            Some(op) if op.interpolates_at_offset() => {
                let offset = current.lane(last, axis);
                let moved = pixel[axis] + to_float(offset.bits, current.size(last));
                Scalar {
                    undefined: offset.undefined,
                    ..Scalar::rounded(moved, 32, offset.error.into())
                }
            }
            Some(IntrinsicOp::InterpDerefAtSample | IntrinsicOp::LoadBarycentricAtSample) => {
                let sample = current.scalar(last);
                let moved = pixel[axis] + (sample.bits >> axis & 3) as f64 / 8.0;
                Scalar::rounded(moved, 32, 0.0).depending_on(sample)
            }
            _ => Scalar::rounded(pixel[axis], 32, 0.0),
        })
    }

    /// Unstable where the pixels did not arrive together, and as wide as fine and coarse differ
    /// where the GPU may choose.
    pub(super) fn derivative(
        &self,
        invocation: &Invocation,
        (along_y, fine): (bool, Option<bool>),
        lane: usize,
        size: u8,
    ) -> Scalar {
        let Some(quad) =
            self.quad.as_ref().filter(|quad| self.group.is_quad() && lane < quad[0].len())
        else {
            return Scalar::ZERO.as_unstable();
        };
        let step = if along_y { 2 } else { 1 };
        let difference = |from: usize| {
            let [a, b] = [quad[from][lane], quad[from + step][lane]];
            let value = to_float(b.bits, size) - to_float(a.bits, size);
            Scalar {
                undefined: a.undefined | b.undefined,
                ..Scalar::rounded(value, size, (a.error + b.error).into())
            }
        };
        let (coarse, own) = (difference(0), difference(invocation.index & !step));
        match fine {
            Some(true) => own,
            Some(false) => coarse,
            None => {
                let spread = (to_float(own.bits, size) - to_float(coarse.bits, size)).abs();
                let error = spread + f64::from(own.error + coarse.error);
                Scalar { undefined: own.undefined | coarse.undefined, ..coarse.with_error(error) }
            }
        }
    }

    /// Some system values are built from others, and passes rebuild them, so they have to agree.
    pub(super) fn system_value(
        &mut self,
        invocation: &Invocation,
        name: &str,
        lane: usize,
        size: u8,
        base: Option<Base>,
    ) -> Scalar {
        let extent = self.group.extent;
        let mut other = |name, lane| self.system_value(invocation, name, lane, 32, None);
        let axis = lane.min(2);
        let number = match name {
            "workgroup_size" | "local_group_size" => extent[axis].into(),
            "local_invocation_id" => {
                let index = other("local_invocation_index", 0).bits;
                index / extent[..axis].iter().map(|&n| u64::from(n)).product::<u64>()
                    % u64::from(extent[axis])
            }
            "global_invocation_id" | "global_invocation_id_zero_base" => {
                let start = other("workgroup_id", lane).bits.wrapping_mul(extent[axis].into());
                start.wrapping_add(other("local_invocation_id", lane).bits)
            }
            "base_global_invocation_id" | "base_workgroup_id" => 0,
            "workgroup_id_zero_base" | "work_group_id" => other("workgroup_id", lane).bits,
            "num_work_groups" => other("num_workgroups", lane).bits,
            "pixel_coord" => to_float(other("frag_coord", lane).bits, 32) as u64,
            "frag_coord_xy" => return other("frag_coord", lane),
            "frag_coord_z" => return other("frag_coord", 2),
            "frag_coord_w" => return other("frag_coord", 3),
            "tess_coord_xy" => return other("tess_coord", lane),
            "helper_invocation" => 0,
            "local_invocation_index" if self.group.is_whole => invocation.index as u64,
            "invocation_id" if self.group.is_whole => invocation.index as u64,
            _ => {
                let place = self.interface.system(name, lane, base);
                let (value, kind) = (self.input(place), self.interface.places[place].kind);
                return match name {
                    "frag_coord" if lane < 2 => {
                        let moved =
                            to_float(value.bits, 32) + self.group.pixel(invocation.index)[lane];
                        Scalar::rounded(moved, size, 0.0)
                    }
                    "local_invocation_index" => Scalar::new(value.bits % self.group.volume()),
                    _ => value.resized(kind.base, 32, size),
                };
            }
        };
        Scalar::new(number & mask(size))
    }
}
