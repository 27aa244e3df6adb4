"""BAMS: the systems that are scored, the benchmark that runs them, and its report."""
