//! Undoes constant folding in a rewrite that was read off a diff. Mesa folds the constants of a
//! right side as it builds it, so a constant that follows from those of the left side is shown as a
//! formula.

use super::term::{Application, Lanes, Term};
use crate::arith::{Vector, evaluate};
use crate::ir::{AluFlags, AluOp, Shape, Swizzle};

pub(super) fn unfolded(replace: &Term, search: &Term) -> Term {
    let Term::Apply(application) = replace else { return replace.clone() };
    let unfold = |operand: &Term| match operand {
        Term::Constant(lanes, size) => {
            formula(lanes, *size, application.op, search).unwrap_or(operand.clone())
        }
        _ => unfolded(operand, search),
    };
    let operands = application.operands.iter().map(unfold).collect();
    Term::Apply(Box::new(Application { operands, ..**application }))
}

/// An operation on the left side's constants that gives a new constant: one that the left side
/// does itself, a negation, or the logarithm that turns a factor into a shift.
fn formula(wanted: &Lanes, size: u8, user: AluOp, search: &Term) -> Option<Term> {
    let (mut constants, mut ops) = (Vec::new(), Vec::new());
    for (node, _) in search.nodes(None) {
        match node {
            Term::Constant(lanes, _) if lanes == wanted => return None,
            Term::Constant(lanes, size) => constants.push(Vector { lanes, size: *size }),
            Term::Apply(inner) => ops.push(inner.op),
            Term::Value(..) => {}
        }
    }
    let mut formulas = Vec::new();
    for (index, &first) in constants.iter().enumerate() {
        for &second in &constants[index + 1..] {
            formulas.extend(ops.iter().map(|&op| (op, vec![first, second])));
        }
        match user {
            AluOp::Fadd | AluOp::Fmul | AluOp::Ffma => formulas.push((AluOp::Fneg, vec![first])),
            AluOp::Ishl | AluOp::Ushr | AluOp::Bitz | AluOp::Bitnz
                if first.lanes[0].is_power_of_two() =>
            {
                formulas.push((AluOp::FindLsb, vec![first]));
            }
            _ => {}
        }
    }
    let shape = Shape::new(size, wanted.len() as u8);
    let (op, inputs) = formulas.into_iter().find(|(op, inputs)| {
        evaluate(*op, shape, inputs).is_some_and(|computed| computed.lanes == *wanted)
    })?;
    let operands =
        inputs.iter().map(|input| Term::Constant(input.lanes.into(), input.size)).collect();
    let picked = Swizzle::identity(wanted.len());
    let application = Application { op, flags: AluFlags::empty(), shape, picked, operands };
    Some(Term::Apply(Box::new(application)))
}
