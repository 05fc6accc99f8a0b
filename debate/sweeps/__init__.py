"""Running and comparing many variants of a config."""
