"""Inter-annotator agreement, adjudication, and the resolution of annotators' work to gold annotations."""
