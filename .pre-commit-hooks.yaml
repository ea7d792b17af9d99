- id: manyways-check
  name: manyways check
  description: Check translations by the rules, which need no model.
  entry: manyways check --detector rules --fail-on any --allow-empty
  language: python
  additional_dependencies: [--no-compile, --config-settings=distribution=rules]  # without torch
  files: (?i)\.(po|tmx|xlf2?|(sdl|mq|m)?xliff)$
  require_serial: true
