"""Read-only views of an account's stacks and targets, with the user's own credentials."""
