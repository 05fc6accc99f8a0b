"""The reader's old path, until its callers import `debate.tasks.reading`."""

from debate.tasks.reading import MAX_READ_CHARACTERS as MAX_READ_CHARACTERS
from debate.tasks.reading import read_answer as read_answer
from debate.tasks.reading import read_confidence as read_confidence
from debate.tasks.reading import read_label as read_label
from debate.tasks.reading import read_question as read_question
from debate.tasks.reading import read_rationale as read_rationale
