//! The simulated GPU: waves, memory and the scheduler.
