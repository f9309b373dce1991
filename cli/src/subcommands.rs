//! Declares a set of subcommands.

/// An enum of subcommands, with a `run` that hands over to each one's own. `["name"]` is a feature that one needs.
macro_rules! subcommands {
    ($name:ident { $($(#[$attribute:meta])* $([$feature:literal])? $variant:ident($arguments:ty),)* }) => {
        #[derive(clap::Subcommand)]
        pub enum $name {
            $($(#[cfg(feature = $feature)])? $(#[$attribute])* $variant($arguments),)*
        }

        impl $name {
            pub fn run(self, context: &$crate::context::Context) -> $crate::failure::Result {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$variant(arguments) => arguments.run(context),)*
                }
            }
        }
    };
}
