"""What CloudFormation has done, and what follows from it for a request.

`reader` calls CloudFormation. `barrier` waits until the stack's events show the request, and
returns a frozen `history`. `currency`, `deletion`, `target` and `previous` are pure functions of
that. `guard` asks them before each change and during waits.
"""
