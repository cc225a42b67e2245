"""Loads, evaluates, compares, lints and edits templates. It knows no command."""
