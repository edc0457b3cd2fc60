//! The grammar of one instruction. Names are looked up later, by the reader of its function.

use crate::call::call;
use crate::intrinsic::intrinsic;
use crate::operand::{Register, Unresolved, dot_suffix, operand, register};
use crate::syntax::{
    ParseResult, blank, block_number, comment, divergence, end, expect, fail, given_name,
    identifier, list, mark, number, parenthesised, shape, split_at, value_number, word,
};
use nirscope_core::ir::{
    AluFlags, AluOp, ArrayIndex, Call, Def, Deref, Dim, Id, Jump, Link, Mode, Op, Role, Shape, Tex,
    TexFlags, TexOp, Type, VarId,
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
pub enum Destination<'a> {
    /// A value, and its debug name.
    Value(Def, &'a str),
    /// A value whose size the text leaves out. It has 64 bits until its size is inferred, so that
    /// a constant loses none.
    Sizeless(Def),
    /// A value that a person has named, and its size unless that is left out.
    Named(&'a str, Option<Shape>),
    /// A register, and the letters of its write mask.
    Register(Register, &'a str),
}

/// The start of a line up to its `=`, if it has a result.
pub fn destination(input: &str) -> ParseResult<'_, Option<Destination<'_>>> {
    let (input, leading_divergence) = divergence(input)?;
    if input.starts_with(|c: char| c.is_ascii_digit()) || input.starts_with("vec") {
        let (rest, shape) = expect("a bit size of 1, 8, 16, 32 or 64", shape)(input)?;
        if let Ok((rest, name)) = delimited(blank, given_name, mark('=')).parse(rest) {
            return Ok((rest, Some(Destination::Named(name, Some(shape)))));
        }
        let number = expect("a value such as %1", value_number);
        let (rest, ((), late_divergence, number)) = (blank, divergence, number).parse(rest)?;
        let (debug_name, rest) = match rest.strip_prefix('.') {
            Some(named) => {
                let (name, rest) = split_at(named, |byte| byte == b'=');
                (name.trim_ascii_end(), rest)
            }
            None => ("", rest),
        };
        let (rest, _) = expect("`=`", mark('='))(rest)?;
        let def = Def { number, shape, divergence: leading_divergence.or(late_divergence) };
        return Ok((rest, Some(Destination::Value(def, debug_name))));
    }
    if let (rest, Some(number)) = opt(terminated(value_number, mark('='))).parse(input)? {
        let def = Def { number, shape: Shape::new(64, 1), divergence: leading_divergence };
        return Ok((rest, Some(Destination::Sizeless(def))));
    }
    if let (rest, Some(name)) = opt(terminated(given_name, mark('='))).parse(input)? {
        return Ok((rest, Some(Destination::Named(name, None))));
    }
    let written = terminated((register, dot_suffix), mark('='));
    opt(written.map(|(register, mask)| Destination::Register(register, mask))).parse(input)
}

/// An instruction from its opcode on.
pub fn operation<'a>(
    input: &'a str,
    has_result: bool,
    unresolved: &mut Unresolved<'a>,
) -> ParseResult<'a, Op> {
    if let Some(rest) = input.strip_prefix('@').or_else(|| input.strip_prefix("intrinsic ")) {
        return intrinsic(rest, unresolved);
    }
    if has_result && input.starts_with('(') {
        let (rest, result_type) = parenthesised(input)?;
        return tex(rest, result_type, unresolved);
    }
    let (rest, opcode) = expect("an instruction", identifier)(input)?;
    let (rest, op) = match (has_result, opcode) {
        (true, "load_const") => return constant(rest, unresolved),
        (true, "undefined") => (rest, Op::Undef),
        (true, "phi") => phi(rest, unresolved)?,
        (true, _) if opcode.starts_with("deref_") => {
            deref(rest.trim_ascii_start(), opcode, unresolved)?
        }
        (true, _) if TexOp::known(opcode).is_some() => return tex(input, "", unresolved),
        (true, _) => alu(rest, opcode, unresolved)?,
        (false, "break") => (rest, Op::Jump(Jump::Break)),
        (false, "continue") => (rest, Op::Jump(Jump::Continue)),
        (false, "return") => (rest, Op::Jump(Jump::Return)),
        (false, "halt") => (rest, Op::Jump(Jump::Halt)),
        (false, "abort") => (rest, Op::Jump(Jump::Abort)),
        (false, "goto") => goto(rest, unresolved)?,
        (false, "call") => call(rest, "", unresolved)?,
        (false, _) if opcode.starts_with(Call::MATRIX_PREFIX) => call(rest, opcode, unresolved)?,
        (false, _) => return fail(input, "an instruction"),
    };
    let (rest, ()) = end(rest)?;
    Ok((rest, op))
}

fn alu<'a>(
    mut input: &'a str,
    opcode: &str,
    unresolved: &mut Unresolved<'a>,
) -> ParseResult<'a, Op> {
    let mut flags = AluFlags::empty();
    while input.starts_with(['!', '.']) {
        let suffixes = alt((tag("!"), tag(".nsw"), tag(".nuw"), tag(".sat")));
        let (rest, suffix) = expect("`!`, `.nsw`, `.nuw` or `.sat`", suffixes)(input)?;
        match suffix {
            "!" => flags |= AluFlags::STRICT,
            ".nsw" => flags |= AluFlags::NO_SIGNED_WRAP,
            ".nuw" => flags |= AluFlags::NO_UNSIGNED_WRAP,
            _ => unresolved.saturate = true,
        }
        input = rest;
    }
    let (rest, ()) = list(input, |input| unresolved.read_operand(input))?;
    let (rest, note) = opt(preceded(blank, comment)).parse(rest)?;
    if let Some(note) = note {
        flags |= float_flags(note);
    }
    let op = match opcode {
        "imov" | "fmov" => AluOp::Mov,
        "fne" => AluOp::Fneu,
        "fne32" => AluOp::Fneu32,
        _ => AluOp::named(opcode),
    };
    Ok((rest, Op::Alu(op, flags)))
}

/// The flags that a trailing comment such as `exact, preserve:sz,inf` names.
fn float_flags(comment: &str) -> AluFlags {
    let mut flags = AluFlags::empty();
    for word in comment.split([',', ' ', ':']) {
        for &(name, flag) in AluFlags::EXACTNESS.iter().chain(&AluFlags::PRESERVED) {
            if name == word {
                flags |= flag;
            }
        }
    }
    flags
}

/// What follows `load_const`. Where Mesa has printed it, only the hex digits count: the decimal
/// renderings after them are rounded guesses. A constant that a person has written in decimal is an
/// `Undef` until its size is known.
fn constant<'a>(input: &'a str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, Op> {
    let mut lanes = SmallVec::new();
    let (rest, _) = expect("`(`, as in `load_const (1.0)`", mark('('))(input)?;
    let is_printed = ["0x", "true", "false"].iter().any(|start| rest.starts_with(start));
    if !is_printed {
        let numbers = recognize(separated_list1(mark(','), number));
        let (after, numbers) = expect("a number", numbers)(rest)?;
        unresolved.decimals = Some(numbers);
        unresolved.short_form = Some(rest);
        let (after, _) = expect("`)`", preceded(blank, char(')')))(after)?;
        let (rest, ()) = end(after)?;
        return Ok((rest, Op::Undef));
    }
    let (rest, ()) = list(rest, |input| {
        let hex = preceded(tag("0x"), hex_digit1).map_res(|digits| u64::from_str_radix(digits, 16));
        let literal = alt((hex, value(1, tag("true")), value(0, tag("false"))));
        let (rest, bits) = expect("a constant in hex", literal)(input)?;
        lanes.push(bits);
        let (_decimal, rest) = split_at(rest, |byte| byte == b',' || byte == b')');
        Ok((rest, ()))
    })?;
    let (mut rest, _) = expect("`)`", mark(')'))(rest)?;
    while let Some(decimals) = rest.trim_ascii_start().strip_prefix("= ") {
        (rest, _) = expect("`(`", parenthesised)(decimals)?;
    }
    let (rest, ()) = end(rest)?;
    Ok((rest, Op::Const(lanes)))
}

fn phi<'a>(input: &'a str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, Op> {
    let op = Op::Phi(SmallVec::new());
    if input.is_empty() {
        return Ok((input, op));
    }
    let (rest, ()) = list(input, |input| {
        let (rest, block) =
            expect("a block such as `b1:`", terminated(block_number, mark(':')))(input)?;
        unresolved.blocks.push(block);
        unresolved.read_operand(rest)
    })?;
    Ok((rest, op))
}

/// What follows `goto`. The jump is a `Halt` until its targets have been looked up.
fn goto<'a>(input: &'a str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, Op> {
    let block = || expect("a block such as b1", preceded(blank, block_number));
    let (mut rest, target) = block()(input)?;
    unresolved.blocks.push(target);
    if let Some(condition) = rest.strip_prefix(" if ") {
        let other;
        (rest, ()) = unresolved.read_operand(condition)?;
        (rest, other) = preceded(expect("`else`", tag(" else")), block()).parse(rest)?;
        unresolved.blocks.push(other);
    }
    Ok((rest, Op::Jump(Jump::Halt)))
}

/// The name of a variable or a member. It may hold spaces, so it runs up to the deref's mode.
fn name_before_mode(input: &str) -> (&str, &str) {
    let bytes = input.as_bytes();
    let comment = bytes.windows(3).position(|three| matches!(three, b" //" | b" /*"));
    let code = &bytes[..comment.unwrap_or(bytes.len())];
    input.split_at(code.windows(2).rposition(|two| two == b" (").unwrap_or(code.len()))
}

fn deref<'a>(input: &'a str, opcode: &str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, Op> {
    let (rest, mut link) = match opcode {
        "deref_var" => {
            let (rest, _) = expect("`&`", char('&'))(input)?;
            let (name, rest) = name_before_mode(rest);
            unresolved.variable = name.trim_ascii_end();
            (rest, Link::Var(VarId::new(0)))
        }
        "deref_struct" => {
            let (rest, _) = expect("`&`", char('&'))(input)?;
            let (rest, ()) = unresolved.read_operand(rest)?;
            let (rest, _) = expect("`->` and a member", (tag("->"), peek(word)))(rest)?;
            let (member, rest) = name_before_mode(rest);
            (rest, Link::Member(member.trim_ascii_end().into()))
        }
        "deref_cast" => {
            let (rest, _) = expect("a type in parentheses", parenthesised)(input)?;
            let (rest, ()) = unresolved.read_operand(rest)?;
            (rest, Link::Cast { stride: 0, align_mul: 0, align_offset: 0 })
        }
        "deref_array" | "deref_array_wildcard" => {
            let (rest, index) = element(input, unresolved)?;
            (rest, Link::Array(index))
        }
        "deref_ptr_as_array" => {
            let (rest, index) = element(input, unresolved)?;
            (rest, Link::PtrAsArray(index))
        }
        _ => return fail(input, "a known deref, such as deref_var or deref_array"),
    };
    let omits_type = matches!(link, Link::Var(_) | Link::Array(_)) && end(rest).is_ok();
    let (mut rest, pointee) = if omits_type {
        // The declaration gives the mode and the type.
        unresolved.short_form.get_or_insert(rest);
        (rest, "")
    } else {
        expect("a mode and a type, as in `(shader_in vec4)`", preceded(blank, parenthesised))(rest)?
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
            *stride = number_after("ptr_stride=", note).unwrap_or(*stride);
            *align_mul = number_after("align_mul=", note).unwrap_or(*align_mul);
            *align_offset = number_after("align_offset=", note).unwrap_or(*align_offset);
        }
        rest = next;
    }
    let deref = Deref {
        link,
        mode: Mode::named(mode),
        ty: Type::parse(ty),
        precision: precision.into(),
        in_bounds,
    };
    Ok((rest, Op::Deref(Box::new(deref))))
}

fn number_after(key: &str, text: &str) -> Option<u32> {
    let parsed: ParseResult<u32> = preceded((take_until(key), tag(key)), u32).parse(text);
    parsed.ok().map(|(_, number)| number)
}

/// `&(*%1)[2]`, `&(*%1)[%2]` or `&(*%1)[*]`.
fn element<'a>(input: &'a str, unresolved: &mut Unresolved<'a>) -> ParseResult<'a, ArrayIndex> {
    let (rest, _) = expect("`&(*`", tag("&(*"))(input)?;
    let (rest, ()) = unresolved.read_operand(rest)?;
    let (rest, _) = expect("`)[`", tag(")["))(rest)?;
    let mut fixed =
        opt(alt((i64.map(ArrayIndex::Literal), value(ArrayIndex::Wildcard, char('*')))));
    let (rest, index) = match fixed.parse(rest)? {
        (rest, Some(index)) => (rest, index),
        (rest, None) => {
            let (rest, ()) = unresolved.read_operand(rest)?;
            (rest, ArrayIndex::Value)
        }
    };
    value(index, expect("`]`", char(']'))).parse(rest)
}

fn tex<'a>(
    input: &'a str,
    result_type: &str,
    unresolved: &mut Unresolved<'a>,
) -> ParseResult<'a, Op> {
    let opcode = alt((tag(TexOp::Prefetch.name()), identifier));
    let (rest, opcode) = expect("a texture opcode", opcode)(input)?;
    let mut tex = Tex::new(TexOp::named(opcode), result_type);
    let role = || {
        expect(
            "the source's role, as in `%1 (coord)`",
            preceded(blank, delimited(char('('), identifier, char(')'))),
        )
    };
    let (rest, ()) = list(rest, |input| {
        if operand(input).is_ok() || given_name(input).is_ok() {
            let (rest, ()) = unresolved.read_operand(input)?;
            let (rest, role) = role()(rest)?;
            tex.roles.push(Role::named(role));
            return Ok((rest, ()));
        }
        if let (rest, Some(offsets)) = opt(gather_offsets).parse(input)? {
            tex.gather_offsets = Some(offsets);
            return value((), role()).parse(rest);
        }
        let (attribute, rest) = split_at(input, |byte| byte == b',');
        set_tex_attribute(&mut tex, attribute);
        Ok((rest, ()))
    })?;
    let (rest, ()) = end(rest)?;
    Ok((rest, Op::Tex(Box::new(tex))))
}

/// Records an item of a texture instruction's list that is no source, such as `0 (sampler)`.
fn set_tex_attribute(tex: &mut Tex, text: &str) {
    let numbered = |key| text.strip_suffix(key).and_then(|number: &str| number.parse().ok());
    if let Some(number) = numbered(" (texture)") {
        tex.texture = Some(number);
    } else if let Some(number) = numbered(" (sampler)") {
        tex.sampler = Some(number);
    } else if let Some(number) = numbered(" (gather_component)") {
        tex.gather_component = Some(number);
    } else if let Some((_, flag)) = TexFlags::WORDS.iter().find(|(word, _)| *word == text) {
        tex.flags |= *flag;
    } else if let Some(dim) = Dim::known(text) {
        tex.dim = Some(dim);
    } else if !text.is_empty() {
        tex.extras.push(text.into());
    }
}

/// `{ (0, 1), (1, 1), (1, 0), (0, 0) }`.
fn gather_offsets(input: &str) -> ParseResult<'_, [[i8; 2]; 4]> {
    let pair =
        || delimited(mark('('), separated_pair(i8, mark(','), i8), mark(')')).map(<[i8; 2]>::from);
    let next = || preceded(char(','), pair());
    delimited(char('{'), (pair(), next(), next(), next()), char('}')).map(Into::into).parse(input)
}
