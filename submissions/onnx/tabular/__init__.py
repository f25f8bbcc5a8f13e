"""What only a table's models have: named inputs, imputers and encoders, linear classifiers and cut-offs."""
