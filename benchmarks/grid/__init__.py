"""Every task, preset, learner, format and page action, through each interface and at each corpus size."""
