"""The start page, which is shown while no project is open."""
