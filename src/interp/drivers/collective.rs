//! The subgroup operations, as data.

use crate::ir::{AluOp, Intrinsic, IntrinsicOp, Key};

/// An operation whose result depends on an invocation's subgroup, or on its place in that.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Collective {
    Elect,
    First,
    Last,
    ActiveCount,
    ActiveIndex,
    Ballot,
    QuadBallot,
    /// Whether all, or any, of the invocations of the subgroup or of the quad are true.
    Vote {
        needs_all: bool,
        in_quad: bool,
    },
    AllEqual {
        as_floats: bool,
    },
    Reduce(AluOp),
    Scan {
        op: AluOp,
        is_inclusive: bool,
    },
    Permute(Permutation),
    /// The value of the invocation whose second source is true.
    ReadWhere,
    // The rest need no more than the invocation's own number.
    InverseBallot,
    BitAt,
    BitCount,
    BitCountBelow {
        is_inclusive: bool,
    },
    LowestBit,
    HighestBit,
    /// The bits of a mask below the invocation's own, plus a number.
    CountBelow,
    IsBelow,
    WriteInvocation,
}

/// Which invocation each one reads.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Permutation {
    First,
    Indexed,
    Xor,
    Up,
    Down,
    Rotate,
    QuadBroadcast,
    QuadXor(u8),
    QuadSwizzle,
    MaskedSwizzle,
    /// Within a row of sixteen: by a table of nibbles, or by the `base` index.
    RowSelect,
    RowShift,
}

impl Collective {
    pub fn of(intrinsic: &Intrinsic) -> Option<Self> {
        use IntrinsicOp::*;
        let op = || intrinsic.text(Key::ReductionOp).and_then(AluOp::known);
        Some(match intrinsic.op {
            Elect => Self::Elect,
            FirstInvocation => Self::First,
            LastInvocation => Self::Last,
            Ballot | BallotRelaxed => Self::Ballot,
            VoteAll | VoteAny => Self::Vote { needs_all: intrinsic.op == VoteAll, in_quad: false },
            QuadVoteAll | QuadVoteAny => {
                Self::Vote { needs_all: intrinsic.op == QuadVoteAll, in_quad: true }
            }
            VoteFeq | VoteIeq => Self::AllEqual { as_floats: intrinsic.op == VoteFeq },
            Reduce => Self::Reduce(op()?),
            InclusiveScan | ExclusiveScan => {
                Self::Scan { op: op()?, is_inclusive: intrinsic.op == InclusiveScan }
            }
            ReadFirstInvocation => Self::Permute(Permutation::First),
            ReadInvocation | Shuffle => Self::Permute(Permutation::Indexed),
            ShuffleXor => Self::Permute(Permutation::Xor),
            ShuffleUp => Self::Permute(Permutation::Up),
            ShuffleDown => Self::Permute(Permutation::Down),
            Rotate => Self::Permute(Permutation::Rotate),
            QuadBroadcast => Self::Permute(Permutation::QuadBroadcast),
            QuadSwapHorizontal => Self::Permute(Permutation::QuadXor(1)),
            QuadSwapVertical => Self::Permute(Permutation::QuadXor(2)),
            QuadSwapDiagonal => Self::Permute(Permutation::QuadXor(3)),
            InverseBallot => Self::InverseBallot,
            BallotBitfieldExtract => Self::BitAt,
            BallotBitCountReduce => Self::BitCount,
            BallotBitCountInclusive | BallotBitCountExclusive => {
                Self::BitCountBelow { is_inclusive: intrinsic.op == BallotBitCountInclusive }
            }
            BallotFindLsb => Self::LowestBit,
            BallotFindMsb => Self::HighestBit,
            _ => return None,
        })
    }

    /// How many operands it needs.
    pub fn operands(self) -> usize {
        use Permutation::*;
        match self {
            Self::Elect | Self::First | Self::Last | Self::ActiveCount | Self::ActiveIndex => 0,
            Self::WriteInvocation | Self::Permute(RowSelect) => 3,
            Self::Permute(Indexed | Xor | Up | Down | Rotate | QuadBroadcast) => 2,
            Self::ReadWhere | Self::BitAt | Self::CountBelow => 2,
            _ => 1,
        }
    }

    /// Whether a trial needs several invocations to exercise the operation.
    pub fn sees_others(self) -> bool {
        use Collective::*;
        !matches!(
            self,
            Elect
                | InverseBallot
                | BitAt
                | BitCount
                | BitCountBelow { .. }
                | LowestBit
                | HighestBit
                | CountBelow
                | IsBelow
        )
    }
}
