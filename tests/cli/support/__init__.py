"""What several tests, slow checks and benchmarks share."""
