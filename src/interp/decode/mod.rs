//! Decodes a shader into a program, in which no name is left to look up.

mod access;
mod action;
mod decoder;
mod excerpt;
mod interpolation;
mod program;
mod purposes;
mod texture;

pub(crate) use access::{Access, AccessKind, AccessTarget, Atomic, Slots, image_coordinates};
pub(crate) use action::Action;
pub(crate) use decoder::decode;
pub(crate) use interpolation::{
    DEFAULT_INTERPOLATION, Interpolation, SamplePosition, declared_interpolation,
};
pub(crate) use program::{
    Block, Exit, Operation, OperationId, Program, Register, RegisterSource, Vector,
};
pub(crate) use texture::{has_implicit_level, is_driver_specific, is_resource};
