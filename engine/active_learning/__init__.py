"""Suggestions, query strategies and label issues. Only the module `suggestions` can be imported without numpy."""
