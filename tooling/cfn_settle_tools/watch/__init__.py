"""Follows a stack operation as it happens. Only `driver` changes anything."""
