"""The daemon: rings, a process for each sensor, the supervisor and its outputs."""
