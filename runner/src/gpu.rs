//! GPUs through NVML: choosing free ones, holding them for a run, and sampling them.
//!
//! A lease is a lock on a file that every user of the machine shares. It ends with its process.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use nvml_wrapper::{Device, Nvml};
use scoreproof_ledger::event::{Gpu, GpuAssigned, GpuSampled};

pub(crate) const PROC: &str = "/proc";
/// The driver and a display take a little of every card.
const USABLE_PERCENT: u64 = 90;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this run needs a GPU, but NVML did not start: {0}")]
    NoDriver(String),
    #[error("this run needs {wanted} free GPU(s), and there are {free}{}", reasons.iter().map(|reason| format!("\n  {reason}")).collect::<String>())]
    NotFree { wanted: u32, free: usize, reasons: Vec<String> },
    #[error("cannot lease a GPU: {path}: {cause}")]
    Lease { path: PathBuf, cause: io::Error },
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The NVML library, where the loader does not find it by itself.
    pub library: Option<PathBuf>,
    pub leases: PathBuf,
    /// The only GPUs to choose from, as `CUDA_VISIBLE_DEVICES` lists them.
    pub visible: Option<String>,
}

impl Settings {
    fn load(&self) -> Result<Nvml, Error> {
        let mut builder = Nvml::builder();
        if let Some(library) = &self.library {
            builder.lib_path(OsStr::new(library));
        }
        builder.init().map_err(|error| Error::NoDriver(error.to_string()))
    }

    /// Every GPU that a program started from here could use. None is taken.
    pub(crate) fn inventory(&self) -> GpuAssigned {
        let Ok(nvml) = self.load() else { return GpuAssigned { gpus: Vec::new(), driver: None } };
        let gpu = |index| Some(consider(&nvml.device_by_index(index).ok()?, index, Some(0), self).ok()?.gpu);
        GpuAssigned {
            gpus: (0..nvml.device_count().unwrap_or(0)).filter_map(gpu).collect(),
            driver: nvml.sys_driver_version().ok(),
        }
    }

    pub fn from_environment() -> Self {
        Self {
            library: std::env::var_os("SCOREPROOF_NVML_LIBRARY").map(Into::into),
            leases: crate::machine::shared_folder(),
            visible: std::env::var("CUDA_VISIBLE_DEVICES").ok(),
        }
    }
}

/// GPUs that no other run gets until this is dropped.
#[derive(Default)]
pub struct Lease {
    nvml: Option<Nvml>,
    held: Vec<(Gpu, File)>,
}

struct Candidate {
    gpu: Gpu,
    free_mib: Option<u64>,
}

impl Lease {
    /// Takes the `count` GPUs with the most free memory. For none, NVML is not loaded.
    pub fn take(count: u32, memory_mib: Option<u64>, settings: &Settings) -> Result<Self, Error> {
        if count == 0 {
            return Ok(Self::default());
        }
        let nvml = settings.load()?;
        let (mut candidates, mut reasons) = (Vec::new(), Vec::new());
        for index in 0..nvml.device_count().map_err(|error| Error::NoDriver(error.to_string()))? {
            let device = nvml.device_by_index(index).map_err(|error| error.to_string());
            match device.and_then(|device| consider(&device, index, memory_mib, settings)) {
                Ok(candidate) => candidates.push((index, candidate)),
                Err(reason) => reasons.push(format!("GPU {index}: {reason}")),
            }
        }
        candidates.sort_by_key(|(_, candidate)| std::cmp::Reverse(candidate.free_mib));
        let mut held = Vec::new();
        for (index, Candidate { gpu, .. }) in candidates {
            let path = settings.leases.join(format!("scoreproof-{}.lease", gpu.uuid));
            match lock(&path).map_err(|cause| Error::Lease { path, cause })? {
                Some(file) => held.push((gpu, file)),
                None => reasons.push(format!("GPU {index}: another run holds it")),
            }
            if held.len() == count as usize {
                return Ok(Self { nvml: Some(nvml), held });
            }
        }
        reasons.sort();
        Err(Error::NotFree { wanted: count, free: held.len(), reasons })
    }

    pub fn assignment(&self) -> GpuAssigned {
        let driver = self.nvml.as_ref().and_then(|nvml| nvml.sys_driver_version().ok());
        GpuAssigned { gpus: self.held.iter().map(|(gpu, _)| gpu.clone()).collect(), driver }
    }

    /// For `CUDA_VISIBLE_DEVICES`. Empty, it hides every GPU.
    pub(crate) fn uuids(&self) -> String {
        self.held.iter().map(|(gpu, _)| gpu.uuid.as_str()).collect::<Vec<_>>().join(",")
    }

    /// What CUDA opens. A run without a GPU gets none of it.
    pub(crate) fn device_paths(&self) -> Vec<PathBuf> {
        if self.held.is_empty() {
            return Vec::new();
        }
        let devices = Path::new("/dev").read_dir().into_iter().flatten().flatten();
        let devices = devices.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"nvidia"));
        let others = ["/dev/dri", "/dev/dxg", "/dev/infiniband", "/run/nvidia-persistenced"];
        let mut paths: Vec<_> = devices.map(|entry| entry.path()).collect();
        // CUDA does not start unless it can name its threads in `/proc/PID/task`, and Landlock has no narrower rule.
        paths.extend((!paths.is_empty()).then(|| PROC.into()));
        paths.into_iter().chain(others.map(Into::into)).collect()
    }

    /// Energy is the card's own count, since its driver was loaded.
    pub fn sample(&self) -> Vec<GpuSampled> {
        let sample = |(gpu, _): &(Gpu, File)| {
            let device = self.nvml.as_ref().and_then(|nvml| nvml.device_by_uuid(gpu.uuid.as_str()).ok());
            let device = device.as_ref();
            GpuSampled {
                uuid: gpu.uuid.clone(),
                memory_mib: device
                    .and_then(|device| device.memory_info().ok())
                    .map(|memory| memory.used >> 20),
                utilisation_percent: device
                    .and_then(|device| device.utilization_rates().ok())
                    .map(|rates| rates.gpu),
                energy_millijoules: device.and_then(|device| device.total_energy_consumption().ok()),
            }
        };
        self.held.iter().map(sample).collect()
    }
}

fn consider(
    device: &Device,
    index: u32,
    needed_mib: Option<u64>,
    settings: &Settings,
) -> Result<Candidate, String> {
    let uuid = device.uuid().map_err(|error| error.to_string())?;
    let names =
        |name: &str| name.parse() == Ok(index) || (name.starts_with("GPU-") && uuid.starts_with(name));
    if settings.visible.as_ref().is_some_and(|visible| !visible.split(',').map(str::trim).any(names)) {
        return Err("CUDA_VISIBLE_DEVICES leaves it out".into());
    }
    let memory = device.memory_info().ok().map(|memory| (memory.free >> 20, memory.total >> 20));
    if let Some((free, total)) = memory {
        // Without a declared need, the run expects the card to itself.
        let needed = needed_mib.unwrap_or(total);
        if free < needed * USABLE_PERCENT / 100 {
            return Err(format!("{free} of {total} MiB are free, and the run needs {needed}"));
        }
    }
    let model = device.name().unwrap_or_else(|_| "unknown".into());
    let gpu = Gpu { uuid, model, memory_mib: memory.map(|(_, total)| total) };
    Ok(Candidate { gpu, free_mib: memory.map(|(free, _)| free) })
}

fn lock(path: &Path) -> io::Result<Option<File>> {
    let file = crate::machine::shared_file(path, false)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
