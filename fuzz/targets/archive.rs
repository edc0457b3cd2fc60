//! Any archive, whole or broken off, opens on the screen or is refused.
//! The input has each entry's path on a line that starts with `=== `, and its content below that.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use nirscope::Headless;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    nirscope_fuzz::mutate(data, size, max_size, seed)
});

/// A header with a wrong checksum is refused at once, so damage is done before that is computed.
fn packed(text: &str, rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for entry in text.split("=== ").skip(1) {
        let (path, content) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut header = tar::Header::new_ustar();
        let length = path.len().min(header.as_old().name.len());
        header.as_old_mut().name[..length].copy_from_slice(&path.as_bytes()[..length]);
        header.set_size(content.len() as u64);
        match rng.u8(..40) {
            0 => header.set_entry_type(tar::EntryType::new(rng.alphanumeric() as u8)),
            1 => header.set_size(rng.u64(..) >> rng.u8(..64)),
            2 => header.as_mut_bytes()[rng.usize(..512)] = rng.u8(..),
            _ => {}
        }
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    let mut bytes = builder.into_inner().unwrap();
    if rng.u8(..8) == 0 {
        bytes.truncate(rng.usize(..bytes.len()));
    }
    bytes
}

fuzz_target!(|text: &str| {
    let mut rng = fastrand::Rng::with_seed(text.bytes().map(u64::from).sum());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, packed(text, &mut rng)).unwrap();
    if let Ok(mut screen) = Headless::start(&[file.path().to_str().unwrap()], "", 80, 24) {
        _ = screen.settle().and_then(|screen| screen.keys("<enter><right><right>"));
    }
});
