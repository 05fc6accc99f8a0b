"""Every feature, timed through each interface. `__main__` has the method."""
