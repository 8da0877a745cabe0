//! Enums whose values users type and read by name.

use std::fmt::Display;

/// A value that an option can take. It displays as its name.
pub trait Named: Copy + Display + Send + Sync + 'static {
    fn name(self) -> &'static str;

    /// What the value means, in a line of help.
    fn about(self) -> &'static str;
}

/// Declares an enum with a name for each variant. A variant's doc comment, of one line, is its help.
macro_rules! named_enum {
    ($(#[$attribute:meta])* pub enum $enum:ident { $(#[doc = $about:literal] $(#[$default:ident])? $variant:ident = $name:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
        pub enum $enum {
            $(#[doc = $about] $(#[$default])? #[serde(rename = $name)] $variant,)*
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl $crate::named::Named for $enum {
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn about(self) -> &'static str {
                match self { $(Self::$variant => $about,)* }.trim().trim_end_matches('.')
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str($crate::named::Named::name(*self))
            }
        }
    };
}
pub(crate) use named_enum;
