"""The sidebar of the Annotate page."""
