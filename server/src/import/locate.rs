//! Finds the audio that a manifest names, often on another machine than the one that wrote it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Recipes name audio from their own root, a few folders above the manifest.
const FOLDERS_UP: usize = 4;
const MOST_FILES_SEARCHED: usize = 500_000;

/// The folders that an import may read. The command line may read any.
#[derive(Clone, Default)]
pub struct Reach(Option<Vec<PathBuf>>);

impl Reach {
    pub fn only<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        Self(Some(folders.into_iter().filter_map(|folder| folder.canonicalize().ok()).collect()))
    }

    /// What lies out of reach looks just like what is not there.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(folders) = &self.0 else { return path.metadata().map(|_| path.into()) };
        let is_within = |path: &PathBuf| folders.iter().any(|folder| path.starts_with(folder));
        path.canonicalize().ok().filter(is_within).ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, "there is no such file or folder")
        })
    }

    fn file(&self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).ok().filter(|path| path.is_file())
    }

    /// Where `written` is, read from `folder`.
    pub fn beside(&self, written: &Path, folder: &Path, climbs: bool) -> Option<PathBuf> {
        let above = folder.ancestors().skip(1).take(if climbs { FOLDERS_UP } else { 0 });
        // Common Voice keeps its audio in "clips".
        let mut places =
            [folder.into(), folder.join("clips")].into_iter().chain(above.map(PathBuf::from));
        places.find_map(|place: PathBuf| self.file(&place.join(written)))
    }
}

/// Label Studio puts eight hex digits and a hyphen before the name of each upload.
fn name_of(written: &Path) -> Vec<OsString> {
    let name = written.file_name().unwrap_or_default();
    let original = name
        .to_str()
        .and_then(|name| name.split_once('-'))
        .filter(|(mark, _)| mark.len() == 8 && written.starts_with("/data/upload"));
    [Some(name.into()), original.map(|(_, name)| name.into())].into_iter().flatten().collect()
}

/// For audio that has moved: the files under the import's folder, and the paths written, by file name.
pub struct Search {
    root: PathBuf,
    files: HashMap<OsString, Vec<PathBuf>>,
    written: HashMap<OsString, HashSet<PathBuf>>,
}

impl Search {
    pub fn new(
        root: &Path,
        files: impl Iterator<Item = PathBuf>,
        written: impl Iterator<Item = PathBuf>,
    ) -> Self {
        let mut search = Self { root: root.into(), files: HashMap::new(), written: HashMap::new() };
        for file in files.take(MOST_FILES_SEARCHED) {
            search.files.entry(file.file_name().unwrap_or_default().into()).or_default().push(file);
        }
        for path in written {
            for name in name_of(&path).into_iter().filter(|name| search.files.contains_key(name)) {
                search.written.entry(name).or_default().insert(path.clone());
            }
        }
        search
    }

    /// A file is taken only if no other row could mean it.
    pub fn find(&self, written: &Path, reach: &Reach) -> Result<PathBuf, String> {
        let is_address = written.to_string_lossy().contains("://");
        let missing = || match is_address {
            true => format!(
                "htec fetches no addresses: bring the file of {} with the manifest",
                written.display()
            ),
            false => format!("cannot read the audio: {} is not among the files", written.display()),
        };
        let (name, files) = name_of(written)
            .into_iter()
            .find_map(|name| self.files.get_key_value(&name))
            .ok_or_else(missing)?;
        let shared = |a: &Path, b: &Path| {
            a.iter().rev().zip(b.iter().rev()).skip(1).take_while(|(a, b)| a == b).count()
        };
        let is_foreign =
            is_address || written.has_root() || written.to_string_lossy().get(1..3) == Some(":/");
        let fits =
            |file: &&PathBuf| is_foreign || written.ends_with(file) || file.ends_with(written);
        let best = files
            .iter()
            .filter(fits)
            .max_by_key(|file| shared(file, written))
            .ok_or_else(missing)?;
        let rivals =
            files.iter().filter(|file| shared(file, written) >= shared(best, written)).count()
                + self
                    .written
                    .get(name)
                    .into_iter()
                    .flatten()
                    .filter(|other| shared(best, other) >= shared(best, written))
                    .count();
        if rivals > 2 {
            return Err("files in several folders have this name: bring the folders as the manifest has them".into());
        }
        reach.file(&self.root.join(best)).ok_or_else(missing)
    }
}
