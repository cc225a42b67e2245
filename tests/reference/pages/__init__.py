"""Each module here has `tables()`, which yields the tables of one topic."""
