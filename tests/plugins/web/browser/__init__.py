"""The pages in real Chromium. They are a package, so that they share one."""
