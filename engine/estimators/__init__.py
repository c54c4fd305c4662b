"""Learning algorithms, one per module. Fitting can use scikit-learn; predicting needs only numpy and scipy."""
