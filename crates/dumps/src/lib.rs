//! Reads the wave dumps of umr, Mesa and the ROCm debug agent.
