//! Tests on real benchmark files, which may not be redistributed.
//!
//! `MVSKIT_TEST_DATA` is read at compile time, since that is when a test is marked as ignored.
//! A relative folder is taken from the workspace's root.

use proc_macro::TokenStream;

const FOLDER: Option<&str> = option_env!("MVSKIT_TEST_DATA");

/// Like `#[test]`, but shows as ignored unless `MVSKIT_TEST_DATA` is set.
#[proc_macro_attribute]
pub fn real_data_test(_: TokenStream, function: TokenStream) -> TokenStream {
    let ignore =
        if FOLDER.is_some() { "" } else { r#"#[ignore = "set MVSKIT_TEST_DATA to the folder of real files"]"# };
    tokens(&format!("#[test] {ignore}")).into_iter().chain(function).collect()
}

/// The folder that `MVSKIT_TEST_DATA` names, as a `PathBuf`.
#[proc_macro]
pub fn data_dir(_: TokenStream) -> TokenStream {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    tokens(&format!("::std::path::Path::new({root:?}).join({:?})", FOLDER.unwrap_or_default()))
}

fn tokens(source: &str) -> TokenStream {
    source.parse().expect("the templates above are valid Rust")
}
