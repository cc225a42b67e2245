"""Follows a stack operation as it happens, for `supervise` and `status --watch`. It only reads."""
