//! Archives as `INTEL_DEBUG=mda` writes them in; what the commands print out.

use std::path::Path;
use std::process::Command;

const SHADER: &str = include_str!("data/copy.nir");

/// An archive of one fragment shader, whose last line of assembly is given.
fn archive(root: &str, last_line: &str) -> Vec<u8> {
    let negated = SHADER.replace("mov %1", "fneg %1");
    let assembly = format!("mov(8) g2 g1\n{last_line}\n");
    let entries = [
        ("mesa.txt", "Mesa 26.0.0\n"),
        ("FS/SPV", "\u{3}\u{2}#\u{7}"),
        ("FS/NIR/first", SHADER),
        ("FS/NIR/out", &negated),
        ("FS/NIR16/000-first", SHADER),
        ("FS/NIR16/007-nir_opt_algebraic", &negated),
        ("FS/BRW8/00-00-start", "mov(8) %1, g1\nmov(8) %2, %1\n"),
        ("FS/BRW16/00-00-start", "mov(16) %1, g1\n"),
        ("FS/BRW8/00-01-brw_nothing", ""),
        ("FS/BRW8/01-03-brw_opt_copy_propagation", "mov(8) %1, g1\nmov(8) %2, g1\n"),
        ("FS/ASM8/0", &assembly),
    ];
    packed(entries.map(|(path, text)| (format!("{root}.anv.mda/{path}"), text)))
}

fn packed<'a>(entries: impl IntoIterator<Item = (String, &'a str)>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, text) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        builder.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// All that a command prints, with single spaces, in a folder that has the given files.
fn run(files: &[(&str, &[u8])], command: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let mut nirscope = Command::new(env!("CARGO_BIN_EXE_nirscope"));
    nirscope.args(command.split(' ')).current_dir(&folder).env("XDG_CONFIG_HOME", folder.path());
    let output = nirscope.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Vec::from_iter(said.split(' ').filter(|word| !word.is_empty())).join(" ")
}

#[test]
fn each_dump_goes_to_the_shader_that_its_path_names() {
    let bytes = archive("0123456789", "send(8) g2");
    for (command, expected) in [
        ("list a.tar", "0 fragment copy 2 steps, 2 snapshots, 3 texts"),
        ("list a.tar", "1 fragment copy SIMD16 2 steps, 2 snapshots, 1 text"),
        ("list a.tar --shader 0", "3 BRW8/brw_opt_copy_propagation line"),
        ("diff a.tar --shader 0 --step 3", "- mov(8) %2, %1\n+ mov(8) %2, g1\n"),
        ("show a.tar --shader 0 --step 4", "mov(8) g2 g1\nsend(8) g2\n"),
        ("list a.tar --find send(8)", "step 4, line"),
        ("check a.tar", "4 snapshots, 0 errors, 0 warnings"),
        ("bisect a.tar --shader 1", "nir_opt_algebraic changes the results"),
        ("bisect a.tar --shader 0", "Suspect: out in shader 0"),
    ] {
        let said = run(&[("a.tar", &bytes)], command);
        assert!(said.contains(expected), "{command}: {said}");
    }
}

#[test]
fn two_folders_are_compared_down_to_the_assembly() {
    let [a, b, patched] =
        [("a", "nop"), ("b", "nop"), ("b", "sync")].map(|(root, line)| archive(root, line));
    let files =
        [("old/a.tar", &a[..]), ("old/b.tar", &b), ("new/a.tar", &a), ("new/b.tar", &patched)];
    let said = run(&files, "diff old new");
    assert!(said.contains("differs in 1 of 4 shaders"), "{said}");
    assert!(said.contains("from ASM8/0, in b.tar") && said.contains("- nop\n+ sync\n"), "{said}");
}

#[test]
fn what_a_crash_leaves_is_read_up_to_there() {
    let mut bytes =
        packed([("a.mda/FS/NIR/first".into(), SHADER), ("a.mda/FS/NIR/ssa".into(), "")]);
    bytes.truncate(bytes.len() - 1024);
    bytes.extend(SHADER.repeat(4).bytes());
    let said = run(&[("a.tar", &bytes)], "list a.tar");
    assert!(
        said.contains("1 snapshot") && said.contains("breaks off at `a.mda/FS/NIR/ssa`"),
        "{said}"
    );
    let said = run(&[("a.tar", &bytes[..700])], "list a.tar");
    assert!(said.contains("ends in the middle of `a.mda/FS/NIR/first`"), "{said}");
}

#[test]
fn any_other_archive_is_read_like_a_folder() {
    let bytes = packed([("logs/a.nir".into(), SHADER), ("logs/b.nir".into(), SHADER)]);
    assert!(run(&[("a.tar", &bytes)], "list a.tar").contains("from line 1 of logs/b.nir"));
    let inner = String::from_utf8(archive("a", "nop")).unwrap();
    let bytes = packed([("app_7_mda/a.anv.mda.tar".into(), &inner[..])]);
    assert!(run(&[("a.tar", &bytes)], "list a.tar").contains("of app_7_mda/a.anv.mda.tar"));
}

/// An archive of one entry, whose header may hold what no careful writer would put there.
fn forged(path: &[u8], kind: tar::EntryType, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..path.len()].copy_from_slice(path);
    header.as_old_mut().linkname[..8].copy_from_slice(b"real.nir");
    header.set_entry_type(kind);
    header.set_size(content.len() as u64);
    header.set_cksum();
    let mut builder = tar::Builder::new(Vec::new());
    builder.append(&header, content).unwrap();
    builder.into_inner().unwrap()
}

#[test]
fn a_path_in_an_archive_is_only_a_name() {
    let broken = SHADER.replace("mov %1", "mov %9");
    for path in ["/up/x.nir", "../../up/x.nir", "./up//x.nir"] {
        let bytes = forged(path.as_bytes(), tar::EntryType::Regular, broken.as_bytes());
        let said = run(&[("a.tar", &bytes)], "check a.tar");
        assert!(said.starts_with("a.tar/up/x.nir:"), "{said}");
    }
    for kind in [tar::EntryType::Symlink, tar::EntryType::Link] {
        let bytes = forged(b"x.nir", kind, b"");
        let said = run(&[("a.tar", &bytes), ("real.nir", SHADER.as_bytes())], "list a.tar");
        assert!(said.contains("holds no NIR"), "{said}");
    }
}

#[test]
fn an_endless_name_is_refused() {
    let bytes = forged(b"@LongLink", tar::EntryType::GNULongName, &vec![b'a'; 2 << 20]);
    let said = run(&[("a.tar", &bytes)], "list a.tar");
    assert!(said.contains("headers are larger than the limit of 1 MiB"), "{said}");
    let bytes = packed([("a/".repeat(600) + "x.nir", SHADER)]);
    let said = run(&[("a.tar", &bytes)], "list a.tar");
    assert!(said.contains("path is longer than the limit of 1,024 bytes"), "{said}");
}
