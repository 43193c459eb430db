"""What every estimator shares, and what the packages above may use of one."""
