"""The layouts and tasks of published reasoning benchmarks."""
