"""From a post's links, clips and long images to what a model can take in."""
