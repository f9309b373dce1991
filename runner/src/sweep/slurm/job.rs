//! One job of an array. It reads neither the catalog nor the ledger's key.

use std::path::Path;

use scoreproof_ledger::{Event, Home, StreamWriter};
use scoreproof_tasks as task;

use super::Error;
use super::batch::Batch;
use crate::run::{self, Finished, Launch, Options, Prepared};
use crate::sweep::Result;

/// Does the run that the batch in `folder` holds for this job, if it holds one, and ends its stream.
pub fn work(folder: &Path, systems: &[Options], home: &Home) -> Result<Option<Finished>> {
    let refuse = |reason: &str| Error::Job(reason.into());
    let index = std::env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|index| index.parse().ok());
    let (batch, index) = (Batch::at(folder), index.ok_or(refuse("this is no job of a Slurm array"))?);
    let Some(stream) = batch.stream(index)? else { return Ok(None) };
    let (manifest, purpose) =
        (batch.manifest()?, stream.purpose.run().ok_or(refuse("its order is not for a run"))?);
    let mut writer = StreamWriter::open(&manifest.ledger, &stream, batch.key(index)?)?;
    if writer.head().length > 0 {
        return Err(refuse("its run has been started before").into());
    }
    let options = systems.iter().find(|options| options.system().is_ok_and(|name| name == purpose.system));
    let options = options.ok_or(refuse("its system has been renamed since the sweep began"))?;
    let task = manifest.tasks.get(&purpose.task).map(task::load).transpose()?;
    let task = task.filter(|task| task.package.task.id() == purpose.task);
    let task = task.ok_or(refuse("its task has been changed since the sweep began"))?;

    let launch = Launch::new(&manifest.ledger, home, &manifest.hidden, options)?;
    let lease = options.lease(&task.package.task).map_err(run::Error::from)?;
    let data = run::check_data(&task, [(purpose.mode, purpose.stage.as_deref())], options)?;
    let finished = Prepared::new(&task, &launch, &lease, &data)?.perform(&mut writer, purpose)?;
    writer.append(Event::Seal)?;
    Ok(Some(finished))
}
