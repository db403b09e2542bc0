- id: check-rules
  name: Check the agents' rules
  description: Finds conflicts, repeats and dead names that this commit brings to instruction files.
  entry: openmemo check-rules . --base HEAD
  language: system
  pass_filenames: false
  always_run: true # Deleting a script can break a rule in a file that did not change.
