//! The files that reports are written to, whose names may depend on the process.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use check::Report;
use device::Device;

use super::tool::Process;
use crate::report_file::ReportFile;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Sarif,
}

enum Part {
    Byte(u8),
    Rank,
    Pid,
}

pub struct Output {
    name: Vec<Part>,
    format: Format,
}

impl Output {
    pub fn new(name: OsString, format: Format) -> Result<Self, String> {
        let (shown, mut bytes) = (name.display().to_string(), name.into_vec().into_iter());
        let mut name = Vec::new();
        while let Some(byte) = bytes.next() {
            name.push(match (byte == b'%').then(|| bytes.next()) {
                None | Some(Some(b'%')) => Part::Byte(byte),
                Some(Some(b'r')) => Part::Rank,
                Some(Some(b'p')) => Part::Pid,
                Some(_) => {
                    return Err(format!("{shown}: after % in a file's name comes r, p or %"));
                }
            });
        }
        Ok(Self { name, format })
    }

    fn path(&self, process: Process) -> PathBuf {
        let bytes = self.name.iter().flat_map(|part| match part {
            Part::Byte(byte) => vec![*byte],
            Part::Rank => process.rank.unwrap_or(0).to_string().into_bytes(),
            Part::Pid => process.pid.to_string().into_bytes(),
        });
        OsString::from_vec(bytes.collect()).into()
    }

    /// A file that cannot be written is better found before a long run than after it.
    pub fn prepare(&self) -> Result<(), String> {
        let [path, other] =
            [0, 1].map(|number| self.path(Process { pid: number, rank: Some(number) }));
        let folder =
            path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path == other {
            // An older run's report must not pass for this one's.
            fill(&path, "").map_err(|error| failed(&path, error))
        } else if path.parent() == other.parent() {
            tempfile::tempfile_in(folder).map(drop).map_err(|error| failed(folder, error))
        } else {
            Ok(())
        }
    }

    /// Processes whose files have the same name share one report.
    pub fn write(&self, reports: &[(Process, Report)]) -> Result<(), String> {
        let mut files: BTreeMap<PathBuf, Vec<Report>> = BTreeMap::new();
        for (process, report) in reports {
            files.entry(self.path(*process)).or_default().push(report.clone());
        }
        if files.is_empty() {
            files.insert(self.path(Process::new(Device::LAUNCH)), Vec::new());
        }
        let written = files.into_iter().map(|(path, reports)| {
            let report: Report = reports.into_iter().collect();
            let text = match self.format {
                Format::Json => report.to_json(),
                Format::Sarif => report.to_sarif(),
            };
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            folder.and_then(|()| fill(&path, &text)).map_err(|error| failed(&path, error))
        });
        written.reduce(Result::and).unwrap_or(Ok(()))
    }
}

fn fill(path: &Path, text: &str) -> std::io::Result<()> {
    ReportFile::open(path)?.fill(|mut file| file.write_all(text.as_bytes()))
}

fn failed(path: &Path, error: std::io::Error) -> String {
    format!("{}: {error}", path.display())
}
