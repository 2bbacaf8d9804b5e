- id: passdown-check
  name: passdown check
  description: Verify and lint the session handoff.
  entry: passdown check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
  verbose: true
