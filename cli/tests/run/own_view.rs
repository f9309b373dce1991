//! What an agent sees of the machine, and can change of it.

use std::os::unix::fs::PermissionsExt;

use crate::lab::{HAND_IN, Lab};
use crate::support::{any_file_holds, tool};

fn first_on_path(lab: &mut Lab, folder: &str) {
    lab.environment.push(("PATH", format!("{}:{}", lab.path(folder), std::env::var("PATH").unwrap())));
}

#[test]
fn an_installations_credentials_are_hidden_and_the_rest_is_not() {
    let mut lab = Lab::new();
    let files = [
        ("etc/conda/activate.d/variables.sh", "export K=1", "denied"),
        ("conda-meta/state", "{}", "denied"),
        ("etc/npmrc", "//registry.example/:_authToken=abcd1234", "denied"),
        ("bin/activate", "export HF_TOKEN=abcd1234", "denied"),
        ("etc/fonts/fonts.conf", "# password = example", "read"),
        ("conda-meta/zlib.json", "{}", "read"),
        ("bin/tool", "", "read"),
    ];
    files.iter().for_each(|(path, text, _)| lab.user.write(&format!("conda/{path}"), text));
    first_on_path(&mut lab, "conda/bin");
    let script = files.map(|(path, ..)| {
        format!("cat {}/{path} >/dev/null && echo read || echo denied\n", lab.path("conda"))
    });
    assert_eq!(
        Vec::from_iter(lab.run(&[], &script.concat()).output("stdout").lines()),
        files.map(|(.., seen)| seen)
    );
}

#[test]
fn a_signing_key_that_others_can_read_is_refused() {
    let lab = Lab::new();
    lab.call(&["init"]).exits(0);
    for (path, mode) in [("config/keys", 0o755), ("config/keys/default.key", 0o644)] {
        std::fs::set_permissions(lab.user.home().join(path), PermissionsExt::from_mode(mode)).unwrap();
    }
    lab.try_run(&[], HAND_IN).exits(2).says("other users can read the private key").says("chmod 600");
}

#[test]
#[ignore = "needs a user namespace"]
fn its_temp_folders_are_its_own_and_it_changes_no_mode() {
    let lab = Lab::new();
    let name = lab.user.home().parent().unwrap().file_name().unwrap().display().to_string() + "-left";
    lab.user.write("mine", "");
    let script = format!(
        "echo 3 > work/mine; rm -rf /tmp/* /tmp/.tmp* || :; test -s work/mine
        ! test -e /dev/shm/{name}; ! test -e /tmp/{name}; echo 1 > /dev/shm/{name}; echo 2 > /tmp/{name}
        ln -s /tmp/{name} submission/linked; if chmod 777 {} || touch /etc/passwd; then exit 1; fi",
        lab.path("mine")
    );
    for _ in 0..2 {
        let record = lab.run(&["--read", "mine"], &script);
        assert!(record.one("isolation.applied")["enforced"].as_array().unwrap().contains(&"mounts".into()));
        assert_eq!(record.file("submission/linked"), "2\n");
    }
    assert!(["/tmp", "/dev/shm"].iter().all(|folder| !std::path::Path::new(folder).join(&name).exists()));
}

#[test]
#[ignore = "needs a user namespace"]
fn other_tasks_and_ledgers_under_a_system_folder_are_hidden_with_or_without_a_namespace() {
    let lab = Lab::new();
    lab.call(&["init", "--ledger", "opt/lab/ledger"]).exits(0);
    lab.call(&["task", "new", "opt/lab/tasks/v1"]).exits(0);
    lab.user.write("opt/lab/tool", "public\n");
    lab.user.write("opt/lab/keys/default.key", "private\n");
    lab.user.write("opt/lab/linked/task.toml", "private\n");
    std::os::unix::fs::symlink("../tasks/v1/evaluator", lab.user.path("opt/lab/linked/evaluator")).unwrap();
    let files = "tasks/v1/evaluator/labels.csv ledger/catalog.jsonl keys/default.key linked/task.toml tool";
    lab.user.write("agent.sh", format!("(cd /opt/lab; cat {files}); {HAND_IN}"));
    let run = "$SP run task -- sh agent.sh";
    lab.as_root(&format!("mount --bind opt /opt; {run}; echo 0 > /proc/sys/user/max_user_namespaces; {run}"))
        .exits(0);
    let seen = lab.runs().into_iter().map(|record| {
        (record.output("stdout"), record.one("isolation.applied")["enforced"].to_string().contains("mounts"))
    });
    assert_eq!(Vec::from_iter(seen), [("public\n".into(), true), ("public\n".into(), false)]);
}

#[test]
#[ignore = "needs Python with pip, and a user namespace"]
fn pip_installs_for_one_run_with_or_without_a_virtual_environment() {
    let mut lab = Lab::new();
    for version in [1, 2] {
        let info = format!("{version}/gadget-{version}.dist-info");
        lab.user.write(&format!("{version}/gadget.py"), format!("def main(): print('gadget {version}')"));
        lab.user.write(
            &format!("{info}/METADATA"),
            format!("Metadata-Version: 2.1\nName: gadget\nVersion: {version}\n"),
        );
        lab.user.write(
            &format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        );
        lab.user.write(&format!("{info}/entry_points.txt"), "[console_scripts]\ngadget = gadget:main\n");
        lab.user.write(&format!("{info}/RECORD"), "");
        let wheel = format!("open/gadget-{version}-py3-none-any.whl");
        tool(&lab.user, "python3", &["-m", "zipfile", "-c", &wheel, &format!("{version}/gadget.py"), &info])
            .exits(0);
    }
    let install = "install -q --no-index $OPEN/gadget-2-py3-none-any.whl >&2; gadget; python3 -c 'import gadget; gadget.main()'";
    lab.environment.push(("PATH", "/usr/bin:/bin".into()));
    assert_eq!(lab.run(&[], &format!("python3 -m pip {install}")).output("stdout"), "gadget 2\n".repeat(2));

    lab.user.write("agent.sh", format!("OPEN={}; python3 -m pip {install}; {HAND_IN}", lab.path("open")));
    lab.as_root("echo 0 > /proc/sys/user/max_user_namespaces; $SP run task --read open -- sh agent.sh")
        .exits(0);
    assert_eq!(lab.runs()[1].output("stdout"), "gadget 2\n".repeat(2), "without mounts of its own");

    tool(&lab.user, "python3", &["-m", "venv", "venv"]).exits(0);
    tool(&lab.user, &lab.path("venv/bin/pip"), &["install", "--no-index", "open/gadget-1-py3-none-any.whl"])
        .exits(0);
    first_on_path(&mut lab, "venv/bin");
    for _ in 0..2 {
        assert_eq!(
            lab.run(&[], &format!("gadget; pip {install}")).output("stdout"),
            "gadget 1\ngadget 2\ngadget 2\n"
        );
    }
    assert!(!any_file_holds(&lab.user.path("venv/lib"), "gadget 2"));
    for record in lab.runs() {
        assert_eq!(record.all("files.omitted").first().map(|omitted| record.text(&omitted["list"])), None);
    }
}
