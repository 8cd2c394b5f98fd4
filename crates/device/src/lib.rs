//! Serves a program's GPU: memory, queues, signals, the loader and launch files.
