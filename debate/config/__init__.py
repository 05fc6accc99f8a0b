"""From YAML to built components."""
