"""Access to the machine: threads, memory limits, atomic writes and splitting work into bands."""
