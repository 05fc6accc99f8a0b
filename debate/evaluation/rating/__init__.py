"""`rate`: scores from 1 to 5 for explanations, by a model and by people."""
