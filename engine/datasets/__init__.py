"""From annotated documents to instances with targets, divided for training and testing."""
