"""Jobs run concurrently, durably and within limits, on this machine or on Ray."""
