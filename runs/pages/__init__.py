"""The pages of runs and of the reviewer's inbox."""
