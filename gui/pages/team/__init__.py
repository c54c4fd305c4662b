"""The Team page. The navigation bar shows it once the project has annotators or the user has opened it."""
