//! Finds a frame's caller, on the host and on the GPU.
