"""The implementations of `base.Pipeline`, one per module. `Model` imports all of them to register their tags."""
