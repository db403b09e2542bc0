name: openmemo
version: "1"
description: "Your team's binding rules on every turn, and governed memory."
# Not "exclusive", which Hermes would load only as a provider, without its hooks.
kind: standalone
provides_hooks:
  - pre_llm_call
  - pre_tool_call
