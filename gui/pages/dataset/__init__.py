"""The Dataset page: dataset options and their preview."""
