//! Lets `pip install` work inside a sandbox, into its own home, and for it alone.
//!
//! Conda, pyenv and the system's Python are read-only there, so pip turns to the user's own packages by itself.
//! A virtual environment has no such place, and gets another laid over it.

use std::fs::{self, File};
use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::{OpenOptionsExt as _, symlink};
use std::path::{Path, PathBuf};

use super::{Sandbox, find_program};

/// Under the home folder, where all is known to be a cache or an installed package.
const LAYER: &str = ".cache/venv";
/// Landlock alone leaves Python's own folders looking writable. No virtual environment imports this.
const INSTALL_FOR_USER: &str = r#"import os, sys
words = getattr(sys, "orig_argv", [])
is_pip = any(os.path.basename(word).removeprefix("-m").rstrip("0123456789.") == "pip" for word in words[:4])
if is_pip and "install" in words and not any(word.startswith(("-t", "--target", "--prefix", "--root")) for word in words):
    os.environ.setdefault("PIP_USER", "1")
"#;

impl Sandbox {
    /// `program` is the place in its command of what may be started from a virtual environment.
    pub(crate) fn let_pip_install(&mut self, home: &Path, program: usize) -> io::Result<()> {
        let mut folders = vec![home.join(".local/bin")];
        let bin = find_program("python3").and_then(|python| Some(python.parent()?.to_owned()));
        if let Some(venv) =
            bin.as_deref().and_then(Path::parent).filter(|venv| venv.join("pyvenv.cfg").is_file())
        {
            let layer = folders.insert_mut(0, lay_over(venv, &home.join(LAYER))?);
            let within =
                Path::new(&self.command[program]).strip_prefix(venv.join("bin")).map(|name| layer.join(name));
            if let Some(own) = within.ok().filter(|own| own.exists()) {
                self.command[program] = own.display().to_string();
            }
        } else if let Some(bin) = bin.filter(|_| self.isolate) {
            let own = home.join(LAYER).join("bin");
            fs::create_dir_all(&own)?;
            fs::write(own.join("usercustomize.py"), INSTALL_FOR_USER)?;
            let others = self.environment.remove("PYTHONPATH").map(|others| format!(":{others}"));
            self.environment
                .insert("PYTHONPATH".into(), format!("{}{}", own.display(), others.unwrap_or_default()));
            // pyenv's own `pip` ends by writing to its folder.
            let script = format!("exec {} -m pip", quoted(&bin.join("python3"))?);
            let mut names = ["pip", "pip3"].into_iter().filter(|_| bin.join("pip3").exists());
            names.try_for_each(|name| write_script(&own.join(name), &script))?;
            folders.insert(0, own);
        }
        if self.isolate {
            // It cannot reach the system's packages, which is what a distribution's refusal guards.
            self.environment.entry("PIP_BREAK_SYSTEM_PACKAGES".into()).or_insert("1".into());
        }
        let path = self.environment.entry("PATH".into()).or_default();
        *path = folders.iter().map(|folder| format!("{}:", folder.display())).collect::<String>() + path;
        Ok(())
    }
}

/// Makes a virtual environment that sees the packages of `venv`, and returns its folder of programs.
fn lay_over(venv: &Path, layer: &Path) -> io::Result<PathBuf> {
    let (bin, below) = (layer.join("bin"), venv.join("bin"));
    fs::create_dir_all(&bin)?;
    fs::copy(venv.join("pyvenv.cfg"), layer.join("pyvenv.cfg"))?;
    for version in venv.join("lib").read_dir().into_iter().flatten().flatten() {
        let (theirs, own) = (
            version.path().join("site-packages"),
            layer.join("lib").join(version.file_name()).join("site-packages"),
        );
        if theirs.is_dir() {
            fs::create_dir_all(&own)?;
            let theirs = serde_json::Value::from(theirs.to_string_lossy());
            fs::write(own.join("below.pth"), format!("import site; site.addsitedir({theirs})\n"))?;
        }
    }
    let interpreter = format!("{}/python", below.display());
    for program in below.read_dir()?.flatten() {
        let (path, own, mut head) = (program.path(), bin.join(program.file_name()), Vec::new());
        if program.file_name().as_encoded_bytes().starts_with(b"python")
            && !path.to_string_lossy().contains("python-")
        {
            symlink(path, own)?;
        } else if File::open(&path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok()
            && head.starts_with(b"#!")
            && memchr::memmem::find(&head, interpreter.as_bytes()).is_some()
        {
            // Such as pip itself. Its first line would start the Python below.
            write_script(&own, &format!("exec {} {}", quoted(&bin.join("python3"))?, quoted(&path)?))?;
        }
    }
    Ok(bin)
}

fn quoted(path: &Path) -> io::Result<String> {
    shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(io::Error::other)
}

/// The script's arguments are added to the last line of `start`.
fn write_script(path: &Path, start: &str) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o755).open(path)?;
    file.write_all(format!("#!/bin/sh\n{start} \"$@\"\n").as_bytes())
}
