"""The Train page: recipe options, training jobs and their results."""
