- id: passdown-check
  name: passdown check
  description: Verify and lint the session handoff.
  entry: passdown check
  language: python
  pass_filenames: false
  always_run: true
  verbose: true
