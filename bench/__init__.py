"""The benchmark harness: measures Mayfly beside its baselines. docs/performance.md gives the method."""
