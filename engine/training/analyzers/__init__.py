"""Training of the analysis components: the pretrained ones, and those adapted to a user's labels."""
