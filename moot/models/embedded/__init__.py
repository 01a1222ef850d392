"""Models that run inside this process, on the CPU, so that nothing is spent or sent."""
