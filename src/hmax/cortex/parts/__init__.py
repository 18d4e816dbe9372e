"""Local features: C1 patches at keypoints and on a grid, and the comparison of aligned images."""
