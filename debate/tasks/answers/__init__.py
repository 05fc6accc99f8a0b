"""The types of answer, and the marks by which a reply states one."""
