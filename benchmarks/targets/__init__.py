"""The measurements that have a target value, with one module per subject."""
