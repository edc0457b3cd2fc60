//! The grammar of one instruction. Names are looked up later, by the body that it joins.

use crate::call::call;
use crate::intrinsic::intrinsic;
use crate::syntax::{
    Operand, Reading, Register, blank, block_number, comment, divergence, dotted, end, expect,
    fail, given_name, glsl_type, identifier, mark, number, operand, operand_by_hand, parenthesised,
    register, shape, split_at, value_number, word,
};
use nirscope_core::ir::{
    AluFlags, AluOp, ArrayIndex, Call, Def, Deref, Dim, Id, Jump, Link, Mode, Op, Role, Shape, Tex,
    TexFlags, TexOp, VarId,
};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{char, hex_digit1, i8, i64, u32};
use nom::combinator::{opt, peek, recognize, value};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use smallvec::SmallVec;

/// Where an instruction's result goes.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// A value, and its debug name.
    Value(Def, &'a str),
    /// A value whose size the text leaves out. Until that is inferred, it is the largest.
    Sizeless(Def),
    /// A value that a person has named, and its size unless that is left out.
    Named(&'a str, Option<Shape>),
    /// A register, and the letters of its write mask.
    Register(Register, &'a str),
}

/// The parts of an instruction that name things which the grammar does not know.
#[derive(Default)]
pub struct Names<'a> {
    pub operands: SmallVec<[Operand<'a>; 4]>,
    /// A phi's predecessors, or a `goto`'s targets.
    pub blocks: SmallVec<[u32; 2]>,
    pub variable: &'a str,
    /// The old `.sat`.
    pub saturate: bool,
    /// The numbers of a `load_const` in decimal.
    pub decimals: Option<&'a str>,
    /// Where the line first has a form that Mesa never prints.
    pub by_hand: Option<&'a str>,
}

impl<'a> Names<'a> {
    pub fn operand(&mut self, input: &'a str) -> Reading<'a, ()> {
        let (rest, operand) = match opt(operand).parse(input)? {
            (rest, Some(operand)) => (rest, operand),
            (_, None) => {
                self.by_hand.get_or_insert(input);
                expect("a value such as %1", operand_by_hand)(input)?
            }
        };
        self.operands.push(operand);
        Ok((rest, ()))
    }
}

/// One or more of something, with commas between.
pub fn list<'a>(
    mut input: &'a str,
    mut item: impl FnMut(&'a str) -> Reading<'a, ()>,
) -> Reading<'a, ()> {
    loop {
        let (rest, ()) = item(input.trim_ascii_start())?;
        match rest.strip_prefix(',') {
            Some(rest) => input = rest,
            None => return Ok((rest, ())),
        }
    }
}

/// The start of a line up to its `=`, if it has a result.
pub fn target(input: &str) -> Reading<'_, Option<Target<'_>>> {
    let (input, early) = divergence(input)?;
    if input.starts_with(|c: char| c.is_ascii_digit()) || input.starts_with("vec") {
        let (rest, shape) = expect("a bit size of 1, 8, 16, 32 or 64", shape)(input)?;
        if let Ok((rest, name)) = delimited(blank, given_name, mark('=')).parse(rest) {
            return Ok((rest, Some(Target::Named(name, Some(shape)))));
        }
        let number = expect("a value such as %1", value_number);
        let (rest, ((), late, number)) = (blank, divergence, number).parse(rest)?;
        let (debug_name, rest) = match rest.strip_prefix('.') {
            Some(named) => {
                let (name, rest) = split_at(named, |byte| byte == b'=');
                (name.trim_ascii_end(), rest)
            }
            None => ("", rest),
        };
        let (rest, _) = expect("`=`", mark('='))(rest)?;
        let def = Def { number, shape, divergence: early.or(late) };
        return Ok((rest, Some(Target::Value(def, debug_name))));
    }
    if let (rest, Some(number)) = opt(terminated(value_number, mark('='))).parse(input)? {
        let def = Def { number, shape: Shape::new(64, 1), divergence: early };
        return Ok((rest, Some(Target::Sizeless(def))));
    }
    if let (rest, Some(name)) = opt(terminated(given_name, mark('='))).parse(input)? {
        return Ok((rest, Some(Target::Named(name, None))));
    }
    let written = terminated((register, dotted), mark('='));
    opt(written.map(|(register, mask)| Target::Register(register, mask))).parse(input)
}

/// An instruction from its opcode on.
pub fn operation<'a>(input: &'a str, has_result: bool, names: &mut Names<'a>) -> Reading<'a, Op> {
    if let Some(rest) = input.strip_prefix('@').or_else(|| input.strip_prefix("intrinsic ")) {
        return intrinsic(rest, names);
    }
    if has_result && input.starts_with('(') {
        let (rest, result_type) = parenthesised(input)?;
        return tex(rest, result_type, names);
    }
    let (rest, opcode) = expect("an instruction", identifier)(input)?;
    let (rest, op) = match (has_result, opcode) {
        (true, "load_const") => return constant(rest, names),
        (true, "undefined") => (rest, Op::Undef),
        (true, "phi") => phi(rest, names)?,
        (true, _) if opcode.starts_with("deref_") => deref(rest.trim_ascii_start(), opcode, names)?,
        (true, _) if TexOp::known(opcode).is_some() => return tex(input, "", names),
        (true, _) => alu(rest, opcode, names)?,
        (false, "break") => (rest, Op::Jump(Jump::Break)),
        (false, "continue") => (rest, Op::Jump(Jump::Continue)),
        (false, "return") => (rest, Op::Jump(Jump::Return)),
        (false, "halt") => (rest, Op::Jump(Jump::Halt)),
        (false, "abort") => (rest, Op::Jump(Jump::Abort)),
        (false, "goto") => goto(rest, names)?,
        (false, "call") => call(rest, "", names)?,
        (false, _) if opcode.starts_with(Call::MATRIX_PREFIX) => call(rest, opcode, names)?,
        (false, _) => return fail(input, "an instruction"),
    };
    Ok((end(rest)?.0, op))
}

fn alu<'a>(mut input: &'a str, opcode: &str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let mut flags = AluFlags::empty();
    while input.starts_with(['!', '.']) {
        let suffixes = alt((tag("!"), tag(".nsw"), tag(".nuw"), tag(".sat")));
        let (rest, suffix) = expect("`!`, `.nsw`, `.nuw` or `.sat`", suffixes)(input)?;
        match suffix {
            "!" => flags |= AluFlags::STRICT,
            ".nsw" => flags |= AluFlags::NO_SIGNED_WRAP,
            ".nuw" => flags |= AluFlags::NO_UNSIGNED_WRAP,
            _ => names.saturate = true,
        }
        input = rest;
    }
    let (rest, ()) = list(input, |input| names.operand(input))?;
    let (rest, note) = opt(preceded(blank, comment)).parse(rest)?;
    for word in note.iter().flat_map(|note| note.split([',', ' ', ':'])) {
        let known = AluFlags::EXACTNESS.iter().chain(&AluFlags::PRESERVED);
        flags.extend(known.filter(|(name, _)| *name == word).map(|(_, flag)| *flag));
    }
    let op = match opcode {
        "imov" | "fmov" => AluOp::Mov,
        "fne" => AluOp::Fneu,
        "fne32" => AluOp::Fneu32,
        _ => AluOp::named(opcode),
    };
    Ok((rest, Op::Alu(op, flags)))
}

/// Only the hex digits count: the decimal renderings after them are rounded guesses.
fn constant<'a>(input: &'a str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let mut lanes = SmallVec::new();
    let (rest, _) = expect("`(`, as in `load_const (1.0)`", mark('('))(input)?;
    let is_printed = ["0x", "true", "false"].iter().any(|start| rest.starts_with(start));
    if !is_printed {
        let numbers = recognize(separated_list1(mark(','), number));
        let (after, numbers) = expect("a number", numbers)(rest)?;
        (names.decimals, names.by_hand) = (Some(numbers), Some(rest));
        let (after, _) = expect("`)`", preceded(blank, char(')')))(after)?;
        return Ok((end(after)?.0, Op::Undef));
    }
    let (rest, ()) = list(rest, |input| {
        let hex = preceded(tag("0x"), hex_digit1).map_res(|digits| u64::from_str_radix(digits, 16));
        let literal = alt((hex, value(1, tag("true")), value(0, tag("false"))));
        let (rest, bits) = expect("a constant in hex", literal)(input)?;
        lanes.push(bits);
        Ok((split_at(rest, |byte| byte == b',' || byte == b')').1, ()))
    })?;
    let (mut rest, _) = expect("`)`", mark(')'))(rest)?;
    while let Some(decimals) = rest.trim_ascii_start().strip_prefix("= ") {
        (rest, _) = expect("`(`", parenthesised)(decimals)?;
    }
    Ok((end(rest)?.0, Op::Const(lanes)))
}

fn phi<'a>(input: &'a str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let op = Op::Phi(SmallVec::new());
    if input.is_empty() {
        return Ok((input, op));
    }
    let (rest, ()) = list(input, |input| {
        let (rest, block) =
            expect("a block such as `b1:`", terminated(block_number, mark(':')))(input)?;
        names.blocks.push(block);
        names.operand(rest)
    })?;
    Ok((rest, op))
}

fn goto<'a>(input: &'a str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let block = || expect("a block such as b1", preceded(blank, block_number));
    let (mut rest, target) = block()(input)?;
    names.blocks.push(target);
    if let Some(condition) = rest.strip_prefix(" if ") {
        let other;
        (rest, ()) = names.operand(condition)?;
        (rest, other) = preceded(expect("`else`", tag(" else")), block()).parse(rest)?;
        names.blocks.push(other);
    }
    Ok((rest, Op::Jump(Jump::Halt)))
}

/// The name of a variable or a member. It may hold spaces, so it runs up to the deref's mode.
fn name_before_mode(input: &str) -> (&str, &str) {
    let comment = [" //", " /*"].iter().filter_map(|mark| input.find(mark)).min();
    let code = &input[..comment.unwrap_or(input.len())];
    input.split_at(code.rfind(" (").unwrap_or(code.len()))
}

fn deref<'a>(input: &'a str, opcode: &str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let (rest, mut link) = match opcode {
        "deref_var" => {
            let (rest, _) = expect("`&`", char('&'))(input)?;
            let (name, rest) = name_before_mode(rest);
            names.variable = name.trim_ascii_end();
            (rest, Link::Var(VarId::new(0)))
        }
        "deref_struct" => {
            let (rest, _) = expect("`&`", char('&'))(input)?;
            let (rest, ()) = names.operand(rest)?;
            let (rest, _) = expect("`->` and a member", (tag("->"), peek(word)))(rest)?;
            let (member, rest) = name_before_mode(rest);
            (rest, Link::Member(member.trim_ascii_end().into()))
        }
        "deref_cast" => {
            let (rest, _) = expect("a type in parentheses", parenthesised)(input)?;
            (names.operand(rest)?.0, Link::Cast { stride: 0, align_mul: 0, align_offset: 0 })
        }
        "deref_array" | "deref_array_wildcard" => {
            element(input, names).map(|(r, i)| (r, Link::Array(i)))?
        }
        "deref_ptr_as_array" => element(input, names).map(|(r, i)| (r, Link::PtrAsArray(i)))?,
        _ => return fail(input, "a known kind of deref"),
    };
    let (mut rest, pointee) = if matches!(link, Link::Var(_) | Link::Array(_)) && end(rest).is_ok()
    {
        // The declaration gives the mode and the type.
        names.by_hand.get_or_insert(rest);
        (rest, "")
    } else {
        expect("a mode and a type", preceded(blank, parenthesised))(rest)?
    };
    let (mode, ty) = split_at(pointee, |byte| byte == b' ');
    let (precision, ty) = match split_at(ty.trim_ascii(), |byte| byte == b' ') {
        (precision @ ("highp" | "mediump" | "lowp"), ty) => (precision, ty.trim_ascii()),
        _ => ("", ty.trim_ascii()),
    };
    let mut in_bounds = false;
    while let (next, Some(note)) =
        opt(preceded(blank, alt((parenthesised, comment)))).parse(rest)?
    {
        in_bounds |= note == "in bounds";
        if let Link::Cast { stride, align_mul, align_offset } = &mut link {
            for (key, field) in [
                ("ptr_stride=", stride),
                ("align_mul=", align_mul),
                ("align_offset=", align_offset),
            ] {
                let number: Reading<u32> = preceded((take_until(key), tag(key)), u32).parse(note);
                *field = number.map_or(*field, |(_, number)| number);
            }
        }
        rest = next;
    }
    let (mode, ty, precision) = (Mode::named(mode), glsl_type(ty), precision.into());
    Ok((rest, Op::Deref(Box::new(Deref { link, mode, ty, precision, in_bounds }))))
}

/// `&(*%1)[2]`, `&(*%1)[%2]` or `&(*%1)[*]`.
fn element<'a>(input: &'a str, names: &mut Names<'a>) -> Reading<'a, ArrayIndex> {
    let (rest, _) = expect("`&(*`", tag("&(*"))(input)?;
    let (rest, ()) = names.operand(rest)?;
    let (rest, _) = expect("`)[`", tag(")["))(rest)?;
    let mut fixed =
        opt(alt((i64.map(ArrayIndex::Literal), value(ArrayIndex::Wildcard, char('*')))));
    let (rest, index) = match fixed.parse(rest)? {
        (rest, Some(index)) => (rest, index),
        (rest, None) => (names.operand(rest)?.0, ArrayIndex::Value),
    };
    value(index, expect("`]`", char(']'))).parse(rest)
}

fn tex<'a>(input: &'a str, result_type: &str, names: &mut Names<'a>) -> Reading<'a, Op> {
    let opcode = alt((tag(TexOp::Prefetch.name()), identifier));
    let (rest, opcode) = expect("a texture opcode", opcode)(input)?;
    let mut tex = Tex::new(TexOp::named(opcode), result_type);
    let role = || {
        expect("the source's role", preceded(blank, delimited(char('('), identifier, char(')'))))
    };
    let (rest, ()) = list(rest, |input| {
        if operand(input).is_ok() || given_name(input).is_ok() {
            let (rest, role) = role()(names.operand(input)?.0)?;
            tex.roles.push(Role::named(role));
            return Ok((rest, ()));
        }
        if let (rest, Some(offsets)) = opt(gather_offsets).parse(input)? {
            tex.gather_offsets = Some(offsets);
            return value((), role()).parse(rest);
        }
        let (piece, rest) = split_at(input, |byte| byte == b',');
        let numbered = |key| piece.strip_suffix(key).and_then(|number: &str| number.parse().ok());
        if let Some(number) = numbered(" (texture)") {
            tex.texture = Some(number);
        } else if let Some(number) = numbered(" (sampler)") {
            tex.sampler = Some(number);
        } else if let Some(number) = numbered(" (gather_component)") {
            tex.gather_component = Some(number);
        } else if let Some((_, flag)) = TexFlags::WORDS.iter().find(|(word, _)| *word == piece) {
            tex.flags |= *flag;
        } else if let Some(dim) = Dim::known(piece) {
            tex.dim = Some(dim);
        } else if !piece.is_empty() {
            tex.extras.push(piece.into());
        }
        Ok((rest, ()))
    })?;
    Ok((end(rest)?.0, Op::Tex(Box::new(tex))))
}

fn gather_offsets(input: &str) -> Reading<'_, [[i8; 2]; 4]> {
    let pair =
        || delimited(mark('('), separated_pair(i8, mark(','), i8), mark(')')).map(<[i8; 2]>::from);
    let next = || preceded(char(','), pair());
    delimited(char('{'), (pair(), next(), next(), next()), char('}')).map(Into::into).parse(input)
}
