"""Following a change to its end.

`evidence` reads. `verdict` decides, from ECS's own state, then from `progress` by the rows of
`judge` and `good_enough`. `follower` keeps what one poll leaves for the next, and `waiter` acts.
"""
