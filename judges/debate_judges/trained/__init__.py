"""The torch side of the judges that are trained, and of the reason writer."""
