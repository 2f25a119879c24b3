"""What the tests and the benchmarks share, since neither may import the other."""
