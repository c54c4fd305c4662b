"""The sequence tagger for entity recognition: a structured SVM over BILOU tags."""
