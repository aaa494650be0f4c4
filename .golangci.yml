version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        templates:
          files: ["!$test"]
          deny:
            - { pkg: html/template, desc: "it makes the linker keep every exported method, a fifth of the binary" }
            - { pkg: text/template, desc: "it makes the linker keep every exported method, a fifth of the binary" }
    errorlint:
      # The readers tell an error of their own from a wrapped one, as io.EOF demands.
      comparison: false
      asserts: false
    misspell:
      ignore-rules: [cancelled]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
