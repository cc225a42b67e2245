"""Following a change to its end: read, judge, act.

`follower` reads a `Snapshot` at each poll. `judge` draws a verdict from that alone: by what ECS
says of the deployment, then by the rows of `early_failure` and `unfinished`, which ask about its
`progress`. `waiter` acts on the verdict, and `diagnosis` explains a failure.
"""
