"""The folder on PYTHONPATH of the sandbox's processes. Nothing in it imports the pack."""
