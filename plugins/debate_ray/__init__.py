"""Replicas of local models on a Ray cluster."""
