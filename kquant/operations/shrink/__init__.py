"""`shrink`: makes a file smaller in its own format, with loss where that pays and else without."""
