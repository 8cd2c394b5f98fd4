//! Fat binaries, code objects, kernel descriptors and metadata.
