"""What a service and a one-off task share: why a task stopped, and how to say so."""
