"""Model training: trainers, cross-validation, hyperparameter search and calibration."""
