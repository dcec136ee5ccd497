//! Compiles the protocol. protox does the parsing, so that users need no protoc.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    let files = protox::compile(
        ["sparsefeed/v1/positions.proto", "sparsefeed/v1/operations.proto"],
        ["../../proto"],
    )?;
    // An indented comment would pass for a doctest.
    prost_build::Config::new()
        .disable_comments(["."])
        .bytes([".sparsefeed.v1.Frame.data"])
        .btree_map(["."])
        .compile_fds(files)?;
    Ok(())
}
