description: One reviewer tests one statement or plan, and accepts it, asks for a revision or blocks it.
roles: [validator]
fixed_size: true
choices: [accept, revise, block]
verdict: none
report:
  reasoning: Reasoning
