"""`debate compare`: setting runs against each other."""
