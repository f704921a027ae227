"""Real control planes on loopback, for the tests, the playground and the benchmark."""
