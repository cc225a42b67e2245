"""Following a change to its end.

`evidence` reads. `verdict` decides, by the rows of `standing` (what ECS says), `judge` (what
`progress` shows) and `good_enough`. `follower` keeps what one poll leaves for the next, and
`waiter` acts.
"""
