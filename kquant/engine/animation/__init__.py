"""The dither across frames: which pixels stay, in what palette the others are drawn, and how."""
