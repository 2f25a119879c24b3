- id: timonel
  name: timonel audit
  description: Audits what the commit adds against your Timonel standards.
  entry: timonel audit --staged
  language: python
  pass_filenames: false
  always_run: true
  verbose: true  # or a pass would hide that no rule was applied
  stages: [pre-commit]
- id: timonel-files
  name: timonel audit (whole files)
  description: Audits every line of each file, for `pre-commit run --all-files`.
  entry: timonel audit --
  language: python
  types: [text]
  require_serial: true
  verbose: true
