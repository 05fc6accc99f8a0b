plugins:
- stored_model.py
task:
- extends: task.yaml
  name: insults
  policy: No insults.
- extends: task.yaml
  name: spam
  policy: No spam.
backends:
  m:
    provider: scripted
    price:
      input: 1
      output: 2
debaters:
  name: llm
  temperature: 0.5
enrichers:
- name: caption
  prompt: Describe it.
explainer: llm
triage:
  task: insults
  judge: loud
  validation: validation.jsonl
  missed_harm: 0.5
  false_flags: null
  check: 0.3
