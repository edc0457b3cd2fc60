//! What a driver's library can be made to tell: whether it prints passes, and where its symbols are.

use super::drivers::Api;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::{env, fs};

/// The function that a trace cannot do without.
pub const PRINTER: &str = "nir_print_shader";

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Each function's name, and its distance from where the library is loaded.
pub type Functions = Vec<(String, u64)>;

/// Which API a file is a driver for, if it is one of Mesa's.
pub fn api_of(path: &Path) -> Option<Api> {
    let name = path.file_name()?.to_str()?;
    if name.starts_with("libvulkan_") {
        return Some(Api::Vulkan);
    }
    // Since 24.2 the drivers are in libgallium, and libdril only leads to that.
    let is_driver = name.ends_with("_dri.so") && !name.starts_with("libdril");
    if is_driver || name.starts_with("libgallium") { Some(Api::OpenGl) } else { None }
}

/// The files in the text of `/proc/PID/maps`, each with the address of its first byte.
pub fn loaded(maps: &str) -> Vec<(PathBuf, u64)> {
    let start_of_file = |line: &str| {
        let mut fields = line.splitn(6, ' ');
        let start = u64::from_str_radix(fields.next()?.split_once('-')?.0, 16).ok()?;
        let offset = u64::from_str_radix(fields.nth(1)?, 16).ok()?;
        let path = fields.nth(2)?.trim_start();
        if offset == 0 && path.starts_with('/') { Some((path.into(), start)) } else { None }
    };
    maps.lines().filter_map(start_of_file).collect()
}

/// Gives `read` an ELF file. Only the parts that it asks for are read, since debug information can
/// take a gigabyte.
fn inspect<T>(
    path: &Path,
    read: impl FnOnce(&object::File<&ReadCache<File>>) -> Option<T>,
) -> Option<T> {
    let cache = ReadCache::new(File::open(path).ok()?);
    read(&object::File::parse(&cache).ok()?)
}

/// Whether a library is a build with assertions. Only that has the code that reads `NIR_SKIP` or
/// `NIR_PRINT`, and so their names.
pub fn prints_passes(library: &Path) -> bool {
    let has_switches = inspect(library, |file| {
        let constants = file.section_by_name(".rodata")?.data().ok()?;
        let has = |text: &[u8]| memchr::memmem::find(constants, text).is_some();
        Some(has(b"NIR_SKIP\0") || has(b"NIR_PRINT\0"))
    });
    has_switches == Some(true)
}

fn defined_functions<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> Functions {
    let functions =
        symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
    functions.filter_map(|symbol| Some((symbol.name().ok()?.into(), symbol.address()))).collect()
}

/// The functions that any program may call.
pub fn exported(library: &Path) -> Functions {
    inspect(library, |file| Some(defined_functions(file.dynamic_symbols()))).unwrap_or_default()
}

/// A driver's own functions: from the library, from a debug package, or else from debuginfod.
pub fn functions(library: &Path) -> Option<Functions> {
    let is_usable = |functions: &Functions| functions.iter().any(|(name, _)| name == PRINTER);
    let id = build_id(library);
    // The symbols of another build would put breakpoints in the middle of instructions.
    let of_file = |path: &Path| {
        let functions = inspect(path, |file| Some(defined_functions(file.symbols())));
        functions.filter(|functions| is_usable(functions) && build_id(path) == id)
    };
    of_file(library)
        .or_else(|| embedded(library).filter(is_usable))
        .or_else(|| debug_files(library, id.as_deref()).iter().find_map(|path| of_file(path)))
        .or_else(|| of_file(&download(id.as_deref()?)?))
}

fn build_id(library: &Path) -> Option<String> {
    inspect(library, |file| {
        Some(file.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")).collect())
    })
}

/// Reads `.gnu_debugdata`, where Fedora keeps a compressed symbol table in the stripped library.
fn embedded(library: &Path) -> Option<Functions> {
    inspect(library, |file| {
        let packed = file.section_by_name(".gnu_debugdata")?.data().ok()?;
        let (mut reader, _) = niffler::get_reader(Box::new(packed)).ok()?;
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).ok()?;
        Some(defined_functions(object::File::parse(&bytes[..]).ok()?.symbols()))
    })
}

/// The files in which a debugger would look for a library's symbols.
fn debug_files(library: &Path, id: Option<&str>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Some(id) = id
        && let Some((folder, name)) = id.split_at_checked(2)
    {
        files.push(format!("{DEBUG_FOLDER}/.build-id/{folder}/{name}.debug").into());
        let cache =
            directories::BaseDirs::new().map(|home| home.cache_dir().join("debuginfod_client"));
        if let Some(cache) = env::var_os("DEBUGINFOD_CACHE_PATH").map(PathBuf::from).or(cache) {
            files.push(cache.join(id).join("debuginfo"));
        }
    }
    let link = inspect(library, |file| {
        let (name, _checksum) = file.gnu_debuglink().ok()??;
        String::from_utf8(name.into()).ok()
    });
    if let Some(name) = link
        && let Ok(library) = fs::canonicalize(library)
    {
        let folder = library.parent().unwrap_or(&library);
        let mirrored = PathBuf::from(format!("{DEBUG_FOLDER}{}", folder.display()));
        files.extend(
            [folder.into(), folder.join(".debug"), mirrored].map(|folder| folder.join(&name)),
        );
    }
    files
}

/// Fetches symbols with the debuginfod client, which keeps a cache. Only the servers that the user
/// has named are asked.
fn download(id: &str) -> Option<PathBuf> {
    if env::var_os("DEBUGINFOD_URLS").is_none_or(|servers| servers.is_empty()) {
        return None;
    }
    let mut client = Command::new("debuginfod-find");
    client.args(["debuginfo", id]).stdin(Stdio::null());
    // A later compile runs under the screen, which a remark would spoil.
    static REMARK: Once = Once::new();
    REMARK.call_once(|| {
        crate::text::remark("Asking debuginfod for Mesa's symbols, which can take minutes.")
    });
    let output = client.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim_end().into())
}
