//! Messages between the preloaded runtime and the device.
