# QuALITY's questions. The article is shown only to agents that list it: `evidence: [article]`.
extends: multiple-choice
subject: question about a story
