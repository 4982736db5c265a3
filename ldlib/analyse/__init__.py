"""Tables to results: joins reading, alignment and estimation, fetches genotypes, and starts parallel work."""
