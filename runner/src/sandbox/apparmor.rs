//! Ubuntu's AppArmor rule against user namespaces, and the profile that lifts it for one program.

const RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const PROFILE: &str = "/etc/apparmor.d/scoreproof";

/// The lines to add to an error, where that rule is on.
pub(crate) fn remedy() -> Option<String> {
    std::fs::read_to_string(RESTRICTION).ok().filter(|value| value.trim() == "1")?;
    // AppArmor knows a program by its real path, which is what the kernel gives.
    let binary = super::own_binary().display().to_string().replace('\'', r"'\''");
    Some(format!(
        r#"
AppArmor restricts user namespaces on this machine. To allow them for this program alone:
  echo 'abi <abi/4.0>, profile scoreproof "{binary}" flags=(unconfined) {{ userns, }}' | sudo tee {PROFILE}
  sudo apparmor_parser -r {PROFILE}"#
    ))
}
