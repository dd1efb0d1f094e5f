"""k-means, PCA, colour spaces, remapping and metrics, on NumPy alone."""
