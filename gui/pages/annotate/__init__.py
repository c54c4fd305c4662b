"""The Annotate page. `state` holds the open document, a tool edits it, and the editor and the sidebar display it."""
