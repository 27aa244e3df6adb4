"""The brain-aligned memory similarity score: data sets, statistics, and the fit of the surprise threshold."""
