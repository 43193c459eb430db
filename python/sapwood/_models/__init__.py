"""The estimators, a module for each family."""
